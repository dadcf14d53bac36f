//! Runs the 20 tests that are likeliest to notice the current change, and records their outcomes.
//!
//! `cargo run --example run_tests -- PROJECT`

use std::process::ExitCode;

use rtp::{Cancel, RunEvent, RunOptions};

fn main() -> Result<ExitCode, rtp::Error> {
    let root = std::env::args().nth(1).unwrap_or(".".to_owned());
    let (mut session, cancel) = (rtp::session(root, None)?, Cancel::new());

    let change = session.change()?;
    let plan = session.plan(change, RunOptions::new().with_top(20), &cancel)?;
    println!("likeliest to fail: {}", plan.ids().next().unwrap_or("no test"));

    let summary = session.run(plan, &cancel, |event, _| {
        if let RunEvent::Failed(failure) = event {
            println!("{} failed: {}", failure.id(), failure.message());
        }
    })?;
    let progress = summary.progress();
    println!("{} passed, {} failed, {} not run", progress.passed(), progress.failed(), progress.not_run());
    Ok(if summary.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
