//! What `rtp watch`, `rtp lsp`, `rtp mcp` and `rtp examples` share: the scorer, and the options for running tests.

use clap::ValueHint;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use rtp::live::{self, Options};
use rtp::{Runners, Scorer, Settings, SetupError};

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
    /// The shell command that runs the tests, such as 'make test' [default: found from the project's files]
    #[arg(long, value_name = "LINE", value_parser = NonEmptyStringValueParser::new())]
    command: Option<String>,
    /// An interpreter that has pytest [default: the project's environment]
    #[arg(long, value_name = "PYTHON", value_hint = ValueHint::CommandName)]
    python: Option<String>,
    /// Import the project anew for every run, never ahead of it
    #[arg(long)]
    no_preload: bool,
    /// Start a new interpreter for each lead, as on Windows
    #[arg(long)]
    no_fork: bool,
    /// Further arguments for the runner, such as pytest or `cargo test`
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    runners: RunnerArgs,
}

impl LiveArgs {
    pub fn has_arguments(&self) -> bool {
        !self.arguments.is_empty()
    }

    pub fn options(self, project: &Project) -> Result<Options, Failure> {
        let settings = project.settings()?;
        let mut options = Options::new(project.root(), rtp::scorer_maker(project.root(), self.scorer.as_deref()));
        if let Some(base) = self.base.as_deref().or(settings.base()) {
            options = options.with_base(base);
        }
        if let Some(python) = self.python {
            options = options.with_python(python);
        }
        if let Some(line) = self.command.as_deref().or(settings.command()) {
            options = options.with_command(line);
        }
        let runners = Runners { command: self.command, ..self.runners.runners(&self.arguments) };
        let mut workspace = project.workspace().with_excluded_folders(settings.excluded_folders());
        Ok(options
            .with_languages(settings.languages(&runners, &mut workspace, false)?)
            .with_excluded_folders(settings.excluded_folders())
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
