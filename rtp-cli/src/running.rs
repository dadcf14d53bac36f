//! The options for ranking and running tests, which `rtp test`, `rtp watch`, `rtp lsp` and `rtp mcp` share.

use clap::ValueHint;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use rtp::Choices;
use rtp::live::{self, Options};

use crate::Failure;
use crate::languages::RunnerArgs;
use crate::project::Project;

#[derive(clap::Args)]
pub struct RunArgs {
    /// How to rank [default: auto]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(rtp::SCORERS))]
    scorer: Option<String>,
    /// Compare the working tree with the merge base of REV and HEAD; HEAD takes only the uncommitted work
    /// [default: uncommitted work first, then the branch's commits]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Run only the tests whose inputs have changed since they last passed, and keep the passes of those
    #[arg(long)]
    pub affected: bool,
    /// The shell command that runs the tests, such as 'make test' [default: found from the project's files]
    #[arg(long, value_name = "LINE", value_parser = NonEmptyStringValueParser::new())]
    command: Option<String>,
    /// An interpreter that has pytest [default: the project's environment]
    #[arg(long, value_name = "PYTHON", value_hint = ValueHint::CommandName)]
    python: Option<String>,
    /// Start a new interpreter for each lead, as on Windows
    #[arg(long)]
    no_fork: bool,
    #[command(flatten)]
    runners: RunnerArgs,
}

#[derive(clap::Args)]
pub struct LiveArgs {
    #[command(flatten)]
    run: RunArgs,
    /// Import the project anew for every run, never ahead of it
    #[arg(long)]
    no_preload: bool,
}

impl RunArgs {
    pub fn choices(self) -> Choices {
        let mut choices = Choices { scorer: self.scorer, base: self.base, ..self.runners.choices() };
        choices.setup.command = self.command;
        choices.setup.interpreter = self.python;
        choices.setup.spawns = self.no_fork;
        choices
    }
}

impl LiveArgs {
    pub fn options(self, project: &Project) -> Result<Options, Failure> {
        let affected = self.run.affected;
        let mut options = Options::from(self.run.choices().resolve(project.root(), project.workspace())?.0);
        options.run = options.run.with_affected(affected);
        options.preloads = !self.no_preload;
        options.example_folders = project.settings()?.example_folders().to_vec();
        Ok(options)
    }
}

impl From<live::Error> for Failure {
    fn from(error: live::Error) -> Self {
        match error {
            live::Error::Core(error) => error.into(),
            _ => Self::environment(error),
        }
    }
}
