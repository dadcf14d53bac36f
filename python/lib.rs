//! The Python files that rtp runs inside pytest, as text.
//!
//! The wheel `pytest-rtp` ships the package beside this file. The binary carries the part that runs tests, so that it
//! installs nothing in a project's environment. This crate exists so that both are built from the same files.
//! It serves `rtp-languages` alone, and may change in any release.

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("pytest_rtp/", $path)))),*] };
}

/// Each file's path inside the package, and its text.
pub const FILES: &[(&str, &str)] = embedded![
    "__init__.py",
    "agreement.py",
    "collection.py",
    "constraints.py",
    "cutoff.py",
    "fixtures.py",
    "ids.py",
    "recorder/__init__.py",
    "recorder/audit.py",
    "recorder/child.py",
    "recorder/child_log.py",
    "recorder/child_site.py",
    "recorder/children.py",
    "recorder/coverage.py",
    "recorder/families.py",
    "recorder/files.py",
    "recorder/hooks.py",
    "recorder/imports.py",
    "recorder/inputs.py",
    "recorder/keepers.py",
    "recorder/launches.py",
    "recorder/monitoring.py",
    "recorder/paths.py",
    "recorder/readers.py",
    "recorder/reads.py",
    "recorder/settrace.py",
    "recorder/spool.py",
    "recorder/stand_ins.py",
    "recorder/tracers.py",
    "recorder/watcher.py",
    "runner/__init__.py",
    "runner/channel.py",
    "runner/checkout.py",
    "runner/comparison.py",
    "runner/entry.py",
    "runner/events.py",
    "runner/failures.py",
    "runner/freshness.py",
    "runner/guard.py",
    "runner/inputs.py",
    "runner/lead.py",
    "runner/main.py",
    "runner/narrowing.py",
    "runner/pause.py",
    "runner/plain.py",
    "runner/processes.py",
    "runner/redirect.py",
    "runner/scratch.py",
    "runner/supervisor.py",
    "runner/swap.py",
];
