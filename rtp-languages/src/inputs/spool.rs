//! Writes a spool of `rtp-trace`, for a recorder that leaves that to rtp.

use std::collections::HashMap;

use serde_json::{Value, json};

#[derive(Default)]
pub(crate) struct Spool {
    text: String,
    files: HashMap<String, usize>,
    traces: HashMap<(usize, u32, Vec<u32>), usize>,
}

impl Spool {
    pub fn new() -> Self {
        let mut spool = Self::default();
        spool.write(&json!({ "event": "start", "version": 1 }));
        spool
    }

    pub fn write(&mut self, event: &Value) {
        self.text += &format!("{event}\n");
    }

    /// The number for these lines of the function that starts at the line `first`. Each set and each file is written once.
    pub fn trace(&mut self, path: &str, text: impl FnOnce() -> String, first: u32, lines: Vec<u32>) -> usize {
        if !self.files.contains_key(path) {
            self.write(&json!({ "event": "file", "path": path, "text": text() }));
            self.files.insert(path.to_owned(), self.files.len());
        }
        let trace = (self.files[path], first, lines);
        if let Some(&number) = self.traces.get(&trace) {
            return number;
        }
        self.write(&json!({ "event": "trace", "file": trace.0, "first": first, "lines": trace.2 }));
        self.traces.insert(trace, self.traces.len());
        self.traces.len() - 1
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
