//! A run as JSON, one event a line. This is a wire format: it may gain events and fields, and nothing else.

use rtp::{Change, RunEvent, Summary};
use serde_json::{Value, json};

use crate::{Failure, output};

const FORMAT_VERSION: u32 = 1;

fn print(event: &Value) -> Result<(), Failure> {
    output::print(&format!("{event}\n"))
}

pub fn start(change: &Change) -> Result<(), Failure> {
    let files = Vec::from_iter(change.files().iter().map(|file| file.path()));
    print(&json!({ "event": "start", "version": FORMAT_VERSION, "change": change.description(), "files": files }))
}

pub fn event(event: &RunEvent<'_>) -> Result<(), Failure> {
    print(&match event {
        RunEvent::Failed(failure) => json!({
            "event": "failure",
            "id": failure.id(),
            "message": failure.message(),
            "details": failure.details(),
            "frames": Vec::from_iter(failure.frames().iter().map(|(path, line)| json!({ "path": path, "line": line }))),
            "reasons": failure.reasons(),
        }),
        RunEvent::Finished(test) => json!({
            "event": "test",
            "id": test.id(),
            "outcome": test.outcome().name(),
            "seconds": test.duration().as_secs_f64(),
            "cached": test.is_cached(),
        }),
        RunEvent::Output(text) => json!({ "event": "output", "text": text }),
        RunEvent::Warning(text) => json!({ "event": "warning", "text": text }),
        RunEvent::Command(line) => json!({ "event": "command", "line": line }),
        RunEvent::Withdrawn(id) => json!({ "event": "withdrawn", "id": id }),
        _ => return Ok(()),
    })
}

pub fn summary(summary: &Summary, exit_code: u8) -> Result<(), Failure> {
    let progress = summary.progress();
    print(&json!({
        "event": "summary",
        "version": FORMAT_VERSION,
        "ending": summary.ending().name(),
        "error": summary.ending().error(),
        "passed": progress.passed(),
        "failed": progress.failed(),
        "skipped": progress.skipped(),
        "cached": progress.cached(),
        "carried": progress.carried().len(),
        "not_run": progress.not_run(),
        "not_run_is_exact": progress.is_count_exact(),
        "not_run_ids": Vec::from_iter(progress.not_run_ids()),
        "unrelated_files": summary.unrelated_files(),
        "uncleared_tests": summary.uncleared_tests(),
        "subset": summary.subset(),
        "shard": summary.shard(),
        "fallbacks": summary.fallbacks(),
        "left_out_languages": summary.left_out_languages(),
        "seconds": progress.elapsed().as_secs_f64(),
        "exit_code": exit_code,
    }))
}
