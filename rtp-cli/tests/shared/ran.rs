//! A finished command, and what is expected of it.

use std::process::Command;

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Ran {
    let done = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: done.status.code().unwrap(), stdout: text(done.stdout), stderr: text(done.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32, on_stderr: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(self.code == code && stderr.contains(on_stderr), "exit {}\n{stdout}{stderr}", self.code);
        self
    }
}
