//! The options that say which languages a command is about.

use clap::builder::PossibleValuesParser;
use rtp::{Languages, Runners, Settings, Workspace};

use crate::{Failure, output};

#[derive(clap::Args, Clone, Default)]
pub struct LanguageArgs {
    /// Take the tests of this language; it may be repeated [default: found from the project's files]
    #[arg(
        long = "language",
        value_name = "NAME",
        value_delimiter = ',',
        ignore_case = true,
        value_parser = PossibleValuesParser::new(Languages::known_names())
    )]
    names: Vec<String>,
}

#[derive(clap::Args, Clone, Default)]
pub struct RunnerArgs {
    #[command(flatten)]
    languages: LanguageArgs,
    /// Use this runner where a language has several [default: found from the project's settings]
    #[arg(long = "runner", value_name = "NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(rtp::RUNNERS))]
    runners: Vec<String>,
}

impl LanguageArgs {
    pub fn runners(&self) -> Runners {
        Runners { languages: self.names.clone(), ..Runners::default() }
    }
}

impl RunnerArgs {
    /// `arguments` are those after `--`.
    pub fn runners(&self, arguments: &[String]) -> Runners {
        Runners { names: self.runners.clone(), arguments: arguments.to_vec(), ..self.languages.runners() }
    }
}

/// With `prefers_python`, it keeps to Python where a project has Python tests, and says if that leaves any language out.
pub fn choose(
    runners: &Runners,
    settings: &Settings,
    workspace: &mut Workspace,
    prefers_python: bool,
) -> Result<Languages, Failure> {
    let languages = settings.languages(runners, workspace, prefers_python)?;
    if !languages.left_out().is_empty() {
        output::note(left_out(languages.left_out()));
    }
    Ok(languages)
}

pub fn left_out(names: &[impl AsRef<str>]) -> String {
    let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
    format!("only Python's tests are taken; `--language {}` takes the others", names.join(","))
}
