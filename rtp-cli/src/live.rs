//! What `rtp watch`, `rtp lsp`, `rtp mcp` and `rtp examples` share: the scorer, and the options for running tests.

use clap::ValueHint;
use clap::builder::PossibleValuesParser;
use rtp::live::{self, Options};
use rtp::{Scorer, Settings, SetupError};

use crate::Failure;
use crate::languages::RunnerArgs;
use crate::project::Project;

#[derive(clap::Args)]
pub struct LiveArgs {
    /// How to rank [default: auto]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(rtp::SCORERS))]
    scorer: Option<String>,
    /// Compare the working tree with the merge base of REV and HEAD; HEAD takes only the uncommitted work
    /// [default: uncommitted work first, then the branch's commits]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// An interpreter that has pytest [default: the project's environment]
    #[arg(long, value_name = "PYTHON", value_hint = ValueHint::CommandName)]
    python: Option<String>,
    /// Import the project anew for every run, never ahead of it
    #[arg(long)]
    no_preload: bool,
    /// Start a new interpreter for each batch, as on Windows
    #[arg(long)]
    no_fork: bool,
    /// Further arguments for the runner, such as pytest or `cargo test`
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    runners: RunnerArgs,
}

impl LiveArgs {
    /// Where a project has Python tests, these keep to them unless the user has named languages.
    pub fn options(self, project: &Project) -> Result<Options, Failure> {
        self.options_with(project, true)
    }

    pub fn options_for_all_languages(self, project: &Project) -> Result<Options, Failure> {
        self.options_with(project, false)
    }

    fn options_with(self, project: &Project, prefers_python: bool) -> Result<Options, Failure> {
        let settings = project.settings()?;
        let options = Options::new(project.root(), rtp::scorer_maker(project.root(), self.scorer.as_deref()));
        let options = self.base.as_deref().or(settings.base()).into_iter().fold(options, Options::with_base);
        Ok((self.python.into_iter().fold(options, Options::with_python))
            .with_languages(settings.languages(
                &self.runners.runners(&self.arguments),
                &mut project.workspace(),
                prefers_python,
            )?)
            .with_pytest_arguments(self.arguments)
            .with_preload(!self.no_preload)
            .with_spawn(self.no_fork)
            .with_example_folders(settings.example_folders().to_vec()))
    }
}

pub fn scorer(name: Option<&str>, settings: &Settings, root: &std::path::Path) -> Result<Box<dyn Scorer>, SetupError> {
    rtp::scorer(name.unwrap_or(settings.scorer()), &settings.scorer_options(root))
}

impl From<live::Error> for Failure {
    fn from(error: live::Error) -> Self {
        match error {
            live::Error::Core(error) => error.into(),
            _ => Self::environment(error),
        }
    }
}
