//! `rtp examples`.

use std::num::NonZeroU32;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::styling::Style;
use rtp::live::{Example, Examples};
use rtp::{Cancel, Definition, Snapshot};
use serde_json::json;

use crate::project::{Project, prepare};
use crate::{Failure, live, output};

const FORMAT_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// Any line of a function or class
    #[arg(value_name = "FILE:LINE", value_parser = place)]
    place: (PathBuf, NonZeroU32),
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

fn place(text: &str) -> Result<(PathBuf, NonZeroU32), String> {
    let parsed = text.rsplit_once(':').and_then(|(file, line)| Some((file.into(), line.parse().ok()?)));
    parsed.ok_or_else(|| "expected a file and a line from 1, such as shop/cart.py:12".to_owned())
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let settings = project.settings()?;
    let (mut workspace, mut scorer) = (project.workspace(), live::scorer(None, &settings, project.root())?);
    let snapshot = prepare(&mut workspace, &mut scorer)?;
    let definition = definition_at(&snapshot, project.root(), &args.place.0, args.place.1.get())?;
    let mut folders = settings.example_folders().to_vec();
    for folder in &args.from {
        let found = folder.read_dir().and_then(|_| std::path::absolute(folder));
        folders.push(found.map_err(|error| Failure::input(format!("cannot read {}: {error}", folder.display())))?);
    }
    let sources = Examples::new(project.root()).with_folders(folders);
    let examples = sources.of(&definition, &mut workspace, &mut scorer, &Cancel::new())?;
    if examples.is_empty() {
        output::note(format!("found no example of {}", definition.qualified_name()));
    }
    output::print(&match args.format {
        Format::Text => examples.iter().map(text).collect::<Vec<_>>().join("\n"),
        Format::Json => format!("{:#}\n", document(&definition, &examples)),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// `file` is relative to the current folder, or else to the project.
fn definition_at(snapshot: &Snapshot, root: &Path, file: &Path, line: u32) -> Result<Definition, Failure> {
    let source = [file.to_owned(), root.join(file)].into_iter().find_map(|path| {
        let path = path.canonicalize().ok()?;
        snapshot.file(&path.strip_prefix(root).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/"))
    });
    let (file, root) = (file.display(), root.display());
    let source =
        source.ok_or_else(|| Failure::input(format!("{file} is not a Python file of the project at {root}")))?;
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
