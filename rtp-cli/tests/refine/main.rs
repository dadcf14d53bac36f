//! `rtp refine` on pytest files: the real binary, real recordings, real pytest, and a model on the loopback.

#[path = "../../../rtp-mutate/tests/common/mod.rs"]
mod common;
mod endpoints;
mod files;
mod guards;
mod models;
#[path = "../shared/ran.rs"]
mod ran;
mod rules;
mod server;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use self::ran::{Ran, finish};

const TESTS: &str = "test_made.py";

/// A library, and a program that uses it.
const HOTEL: &str = r#"
--- hotel.py
class Desk:
    def __init__(self, town):
        self.town = town
        self.rooms = {}

    def book(self, guest, nights):
        if nights > 30:
            raise ValueError("too long")
        self.rooms[guest] = nights
        return f"{guest.upper()} in {self.town}"

    def nights_of(self, guest):
        if guest in self.rooms:
            return self.rooms[guest]
        return None


def initial(name):
    if name[0].isalpha():
        return name[0]
    return "?"
--- day.py
import hotel

for town, guest, nights in [("Delft", "Ada Byron", 3), ("Porto", "Max Planck", 12), ("Ghent", "Mary Anning", 45)]:
    desk = hotel.Desk(town)
    hotel.initial(guest)
    try:
        desk.book(guest, nights)
    except ValueError:
        pass
    desk.nights_of(guest)"#;

struct Project(TempDir);

impl Project {
    /// The fixture's files and `tests`, with a recording of its `day.py`.
    fn new(fixture: &str, tests: &str) -> Self {
        let project = Self(common::project(fixture));
        std::fs::write(project.path(TESTS), tests).unwrap();
        finish(project.rtp("record").args(["--", &common::python(), "day.py"])).expect(0, "calls recorded");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn tests(&self) -> String {
        std::fs::read_to_string(self.path(TESTS)).unwrap()
    }

    fn rtp(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rtp"));
        command.args([subcommand, "--repo", "."]).current_dir(self.0.path());
        command.env("NO_COLOR", "1").env_remove("RTP_DIR").env_remove("RTP_API_KEY").env_remove("RTP_ENDPOINT");
        // The developer's own settings must not count.
        command.env("XDG_CONFIG_HOME", self.path(".config")).env("APPDATA", self.path(".config"));
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.rtp("refine");
        command.args(["--python", &common::python()]).args(arguments);
        command
    }

    /// Refines the tests in place, checks that pytest passes them, and returns the run and their new text.
    #[track_caller]
    fn refine(&self, flags: &[&str]) -> (Ran, String) {
        let ran = finish(self.command(&[TESTS, "--write"]).args(flags)).expect(0, "refined");
        let mut pytest = Command::new(common::python());
        // pytest-randomly is installed for other tests, and would shuffle these.
        pytest.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
        finish(pytest.args(["-B", "-m", "pytest", "-p", "no:cacheprovider", TESTS]).current_dir(self.0.path()))
            .expect(0, "");
        (ran, self.tests())
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
