//! Keeps a model's answers, so that no request is made twice.

use rtp_core::StateDir;
use serde_json::{Value, json};

use super::ChatError;

/// Entries of version 1 may hold answers that were cut off.
const VERSION: u32 = 2;

/// The answer that `state` has for `key`, which names the model and the request, or else the one that `ask` gives.
pub fn cached_answer(
    state: Option<&StateDir>,
    key: &str,
    ask: impl FnOnce() -> Result<String, ChatError>,
) -> Result<String, ChatError> {
    let name = format!("cache/chat/{:032x}.json", xxhash_rust::xxh3::xxh3_128(key.as_bytes()));
    let cached = |state: &StateDir| {
        let entry: Value = serde_json::from_slice(&std::fs::read(state.path().join(&name)).ok()?).ok()?;
        entry["answer"].as_str().filter(|_| entry["version"] == VERSION).map(str::to_owned)
    };
    if let Some(answer) = state.and_then(cached) {
        return Ok(answer);
    }
    let answer = ask()?;
    if let Some(state) = state {
        // A cache that cannot be written only costs a request next time.
        let _ = state.write(&name, json!({ "version": VERSION, "answer": answer }).to_string().as_bytes());
    }
    Ok(answer)
}
