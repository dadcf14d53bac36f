//! The options that say which languages a command is about.

use clap::builder::PossibleValuesParser;
use rtp::{Choices, Languages};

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
    /// Further arguments for the runner, such as pytest or `cargo test`
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    arguments: Vec<String>,
}

impl LanguageArgs {
    pub fn choices(&self) -> Choices {
        Choices { languages: self.names.clone(), ..Choices::default() }
    }
}

impl RunnerArgs {
    pub fn choices(&self) -> Choices {
        let mut choices = self.languages.choices();
        choices.setup.runners.clone_from(&self.runners);
        choices.setup.arguments.clone_from(&self.arguments);
        choices
    }
}
