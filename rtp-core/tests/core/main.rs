//! Tests of rtp-core through its public interface.

#![cfg(feature = "python")]

mod against_pytest;
mod cancellation;
mod chunks;
mod discovery;
mod limits;
mod outline;
mod patches;
mod scorers;
mod syntax;
mod workspace;

use rtp_core::{Cancel, Snapshot, Workspace};

/// Splits a project written as one string, where a line `#- path` begins each file.
fn files(fixture: &str) -> impl Iterator<Item = (&str, String)> {
    fixture
        .split("\n#- ")
        .skip(1)
        .map(|file| file.split_once('\n').unwrap_or((file, "")))
        .map(|(path, text)| (path, format!("{text}\n")))
}

fn workspace(fixture: &str) -> Workspace {
    let mut workspace = Workspace::in_memory();
    files(fixture).for_each(|(path, text)| workspace.set_buffer(path, text));
    workspace
}

fn snapshot(fixture: &str) -> Snapshot {
    workspace(fixture).snapshot(&Cancel::new()).unwrap()
}

fn ids(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.suite().tests().map(|test| test.id()).collect()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
