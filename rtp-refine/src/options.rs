//! How tests are refined, and how they are run to check that.

use std::time::Duration;

use rtp_core::Cancel;

use crate::{Error, Result};

/// Who proposes the edits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// No model: recorded values, and names made from the calls and the outcome.
    #[default]
    Rules,
    /// A model proposes values, names and comments as data, and each is checked alone.
    Llm,
    /// A model rewrites each test, as in the paper. This **runs code that the model wrote**.
    Utgen,
}

/// Which recorded call of a method is its example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pick {
    /// The one whose arguments and outcome are most like the test's.
    #[default]
    Fit,
    /// A seeded choice, as in the paper.
    Random,
}

/// How tests are refined.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Who proposes the edits.
    pub mode: Mode,
    /// How examples are picked. By default at random for [`Mode::Utgen`], and otherwise by fit.
    pub pick: Option<Pick>,
    /// How many levels of nested calls an example shows.
    pub depth: usize,
    /// Seeds the choice of examples, the model and Pynguin.
    pub seed: u64,
    /// Refuses an edit after which a test no longer kills a mutant. On by default.
    pub keep_mutants: bool,
    /// Counts the killed mutants before and after, even if they need not be kept.
    pub count_mutants: bool,
    /// The interpreter for pytest files. By default the project's own.
    pub python: Option<String>,
    /// The classpath for JUnit files, as `java -cp` takes it. Without one they are not run.
    pub classpath: Option<String>,
    /// Words that go before every command that runs tests: a sandbox.
    pub wrap: Vec<String>,
    /// How long one test may take.
    pub patience: Duration,
    /// Stops the work.
    pub cancel: Cancel,
}

impl Options {
    /// Sets a classpath whose entries are relative to the current folder, and not to the project as they otherwise are.
    pub fn set_classpath_from_current_folder(&mut self, classpath: &str) -> Result<()> {
        let entries = std::env::split_paths(classpath).filter_map(|entry| std::path::absolute(entry).ok());
        let joined = std::env::join_paths(entries).map_err(|error| Error::Options(error.to_string()))?;
        self.classpath = Some(joined.to_string_lossy().into_owned());
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            pick: None,
            depth: 1,
            seed: 0,
            keep_mutants: true,
            count_mutants: false,
            python: None,
            classpath: None,
            wrap: Vec::new(),
            patience: Duration::from_secs(60),
            cancel: Cancel::new(),
        }
    }
}
