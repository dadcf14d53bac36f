//! `rtp examples`.

use std::num::NonZeroU32;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::styling::Style;
use rtp::live::{Example, Examples};
use rtp::{Cancel, Choices, Definition, Snapshot};
use serde_json::json;

use crate::project::Project;
use crate::{Failure, output, progress};

const FORMAT_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// A function or class: its name, such as `levy`, `Cart.total` or `shop.tax.levy`, or any of its lines
    #[arg(value_name = "NAME|FILE:LINE", value_parser = target)]
    target: Target,
    /// Also take examples from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    from: Vec<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Each example under its kind and place
    #[default]
    Text,
    /// One versioned object
    Json,
}

#[derive(Clone)]
enum Target {
    Name(String),
    Line(PathBuf, NonZeroU32),
}

fn target(text: &str) -> Result<Target, String> {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if text.split('.').all(is_word) && !(text.contains('.') && Path::new(text).is_file()) {
        return Ok(Target::Name(text.to_owned()));
    }
    let line = text.rsplit_once(':').and_then(|(file, line)| Some(Target::Line(file.into(), line.parse().ok()?)));
    line.ok_or_else(|| {
        "expected a file and a line from 1, such as shop/cart.py:12, or a name such as Cart.total".into()
    })
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let settings = project.settings()?;
    let choices = Choices { prefers_the_default_language: true, ..Choices::default() };
    let (options, workspace) = choices.resolve(project.root(), project.workspace())?;
    let mut session = options.open_for_ranking(workspace)?.with_scorer_listener(progress::listener());
    let snapshot = session.snapshot(&Cancel::new())?;
    session.take_warnings().iter().for_each(output::warn);
    let definition = match &args.target {
        Target::Name(name) => definition_named(&snapshot, name)?,
        Target::Line(file, line) => definition_at(&snapshot, project.root(), file, line.get())?,
    };
    let mut folders = settings.example_folders().to_vec();
    for folder in &args.from {
        let found = folder.read_dir().and_then(|_| std::path::absolute(folder));
        folders.push(found.map_err(|error| Failure::input(format!("cannot read {}: {error}", folder.display())))?);
    }
    let sources = Examples::new(project.root()).with_folders(folders);
    let (workspace, scorer) = session.workspace_and_scorer();
    let examples = sources.of(&definition, workspace, scorer, &Cancel::new())?;
    if examples.is_empty() {
        output::note(format!("found no example of {}", definition.qualified_name()));
    }
    output::print(&match args.format {
        Format::Text => examples.iter().map(text).collect::<Vec<_>>().join("\n"),
        Format::Json => format!("{:#}\n", document(&definition, &examples)),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn definition_named(snapshot: &Snapshot, name: &str) -> Result<Definition, Failure> {
    const MAX_LISTED: usize = 20;
    match Examples::definitions_named(snapshot, name).as_slice() {
        [] => Err(Failure::input(format!("the project has no function or class named `{name}`"))),
        [only] => Ok(only.clone()),
        several => {
            let mut message =
                format!("`{name}` is ambiguous; give a longer name, or one of these {} places:", several.len());
            for found in several.iter().take(MAX_LISTED) {
                message +=
                    &format!("\n  {}:{}  {}", found.file().path(), found.lines().start(), found.qualified_name());
            }
            if several.len() > MAX_LISTED {
                message += &format!("\n  and {} more", several.len() - MAX_LISTED);
            }
            Err(Failure::input(message))
        }
    }
}

/// `file` is relative to the current folder, or else to the project.
fn definition_at(snapshot: &Snapshot, root: &Path, file: &Path, line: u32) -> Result<Definition, Failure> {
    let source = [file.to_owned(), root.join(file)].into_iter().find_map(|path| {
        let path = path.canonicalize().ok()?;
        snapshot.file(&path.strip_prefix(root).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/"))
    });
    let (file, root) = (file.display(), root.display());
    let source =
        source.ok_or_else(|| Failure::input(format!("{file} is not a source file of the project at {root}")))?;
    source
        .definition_at(line)
        .ok_or_else(|| Failure::input(format!("line {line} of {file} is in no function or class")))
}

fn text(example: &Example) -> String {
    let bold = output::styled(Style::new().bold());
    let place = example.place().map(|(path, line)| format!(" {}:{line}", output::visible(path))).unwrap_or_default();
    let indented =
        |line: &str| format!("    {}", output::visible(&line.replace('\t', "    "))).trim_end().to_owned() + "\n";
    format!(
        "{bold}{}{bold:#}{place}\n{}",
        example.kind().name(),
        String::from_iter(example.code().lines().map(indented))
    )
}

/// The wire format: it may gain fields, and nothing else.
fn document(definition: &Definition, examples: &[Example]) -> serde_json::Value {
    let example = |example: &Example| {
        let (path, line) = example.place().unzip();
        json!({ "kind": example.kind().name(), "path": path, "line": line, "code": example.code() })
    };
    json!({
        "version": FORMAT_VERSION,
        "definition": { "name": definition.qualified_name(), "path": definition.file().path(), "line": definition.lines().start() },
        "examples": Vec::from_iter(examples.iter().map(example)),
    })
}
