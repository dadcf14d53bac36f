//! The contract between the engine and a test runner.

use std::time::Duration;

use rtp_core::{Result, TestId};
use rtp_trace::passes::Inputs;

use crate::{Batch, Neighbours};

/// Runs tests with one test framework.
pub trait Runner: Send {
    /// Runs one batch as one whole session of the framework:
    ///
    /// 1. It finds the tests in [`Batch::files`], as if the user had named those files.
    /// 2. It gives them to [`Batch::order`], and deselects all that are not in the answer.
    /// 3. It runs the others in that order and reports each, until [`Batch::should_stop`].
    ///
    /// A test that fails, hangs or crashes is reported, and is no error. A further batch runs the tests after a crash.
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<()>;

    /// Whether this runner is the one for a test or a file, in a session that has several.
    fn owns(&self, id: TestId<'_>) -> bool {
        let _ = id;
        true
    }

    /// `None` if its tests may run in any order. Otherwise a run with no limit keeps the framework's own order, and
    /// may begin with a [lead](Batch::lead), whose failures are tried again behind these neighbours.
    fn lead(&self) -> Option<Neighbours> {
        None
    }

    /// What a lead costs beyond its tests, if that is seconds, as where a whole build must start twice. Unless somebody
    /// waits for the first failure, a suite then has a lead only if it is known to be long.
    fn cost_of_a_lead(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether it runs neighbours in the order of the source, so that the first of them can depend on no other.
    fn follows_the_source(&self) -> bool {
        true
    }

    /// Called before the tests are ranked, so that up to `workers` processes can start meanwhile.
    fn start_early(&mut self, workers: usize) -> Result<()> {
        let _ = workers;
        Ok(())
    }

    /// Called in place of [`start_early`](Self::start_early) for a run that is likely to begin with a lead.
    fn start_lead_early(&mut self) -> Result<()> {
        self.start_early(1)
    }

    /// Whether it may write to [`Batch::spool`]. If not, the engine records its outcomes whatever other runners write.
    fn has_recorder(&self) -> bool {
        true
    }

    /// Whether it records the inputs of each test, and reports [each session](Batch::session_began).
    fn records_inputs(&self) -> bool {
        false
    }

    /// The inputs that its next session would have, if it can tell, and if its command runs nothing but that session.
    fn inputs(&mut self) -> Option<Box<dyn Inputs>> {
        None
    }

    /// Its inputs, supposing that the command starts it as it did before. They serve a listing, and skip no test.
    fn presumed_inputs(&self) -> Option<Box<dyn Inputs>> {
        None
    }

    /// Whether a lead would start at next to no cost.
    fn is_warm(&mut self) -> bool {
        false
    }

    /// Notes that these files of the project were saved. `are_edits` says that each was there before and still is.
    fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        let _ = (paths, are_edits);
    }

    /// Called after a run's last batch. [`Batch::ending`] tells how the run went.
    fn finish(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        let _ = batch;
        Ok(())
    }
}

/// The number of the runner that runs a test. Of two that own it, the later one does.
pub(crate) fn owner(runners: &[Box<dyn Runner>], id: &str) -> Option<usize> {
    runners.iter().rposition(|runner| runner.owns(TestId::new(id)))
}
