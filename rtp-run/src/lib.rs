//! Runs test suites: environments, scratch copies, time-outs and process groups.
