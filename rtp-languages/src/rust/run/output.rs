//! Cuts the output of one `cargo test` into its build, its binaries and its doctests.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

use crate::toolchain::Setup;
use serde::Deserialize;

use super::libtest::{self, Results};
use super::names::Names;
use crate::rust::packages::Target;

const LINES_KEPT: usize = 100;
const BYTES_KEPT_OF_A_LINE: usize = 2_000;

/// A test binary that Cargo has built.
#[derive(Clone)]
pub(super) struct Binary {
    pub path: PathBuf,
    file_name: String,
    /// `None` if its package is outside the project, or ignored.
    pub target: Option<Target>,
}

/// What one binary, or rustdoc for one crate, has printed.
pub(super) struct Section {
    /// `None` for doctests.
    pub binary: Option<Binary>,
    pub began: Instant,
    /// A binary runs its tests in one group. rustdoc may have several.
    pub groups: Vec<Results>,
    /// The names that `--list` gave.
    pub listed: Vec<String>,
    /// Whether Cargo has said that it failed.
    pub has_failed: bool,
    last_lines: VecDeque<String>,
}

impl Section {
    fn new(binary: Option<Binary>) -> Self {
        let (groups, listed, last_lines) = Default::default();
        Self { binary, began: Instant::now(), groups, listed, has_failed: false, last_lines }
    }

    pub fn last_words(&self) -> String {
        Vec::from_iter(self.last_lines.iter().map(String::as_str)).join("\n")
    }

    pub fn target(&self) -> Option<&Target> {
        self.binary.as_ref()?.target.as_ref()
    }

    pub fn main(&self) -> Option<String> {
        self.target()?.main()
    }
}

/// What a line was.
pub(super) enum Meaning {
    /// One of the messages that only rtp has asked for.
    Message,
    Building,
    /// A section begins, and this one has ended.
    Heading(Option<Box<Section>>),
    /// A group of tests has started, or one of them has ended.
    Progress,
    /// A group has given its total.
    Total,
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    reason: String,
    executable: Option<PathBuf>,
    filenames: Vec<PathBuf>,
    target: MessageTarget,
    profile: Profile,
    success: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageTarget {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    test: bool,
}

#[derive(Default)]
pub(super) struct Output {
    /// The binaries that were built and have not started.
    pub waiting: Vec<Binary>,
    /// The names of all that was built.
    crates: HashSet<String>,
    /// A file of each.
    pub products: Vec<PathBuf>,
    pub is_built: bool,
    pub current: Option<Section>,
}

impl Output {
    pub fn read(&mut self, line: &str, names: &Names, setup: &Setup) -> Meaning {
        if !self.is_built {
            return self.read_of_build(line, names, setup);
        }
        // A test may run Cargo too. Only our binaries and crates have these names.
        let running = line.trim_start().strip_prefix("Running ");
        let next = running.and_then(|rest| self.waiting.iter().position(|binary| rest.contains(&binary.file_name)));
        let documented = line.strip_prefix("   Doc-tests ").filter(|_| self.waiting.is_empty());
        if next.is_some() || documented.is_some_and(|name| self.crates.contains(&name.replace('-', "_"))) {
            let binary = next.map(|at| self.waiting.remove(at));
            return Meaning::Heading(self.current.replace(Section::new(binary)).map(Box::new));
        }

        let Some(section) = &mut self.current else { return Meaning::Other };
        if section.last_lines.len() == LINES_KEPT {
            section.last_lines.pop_front();
        }
        section.last_lines.push_back(line[..line.floor_char_boundary(BYTES_KEPT_OF_A_LINE)].to_owned());
        let takes_group = section.groups.last().is_none_or(|group| section.binary.is_none() && group.has_total());
        if let Some(count) = libtest::announced_in(line).filter(|_| takes_group) {
            section.groups.push(Results::new(count));
            return Meaning::Progress;
        }
        section.has_failed |=
            line.contains("error: test failed, to rerun") || line.starts_with("error: doctest failed");
        let Some(group) = section.groups.last_mut() else {
            section.listed.extend(libtest::listed_name(line).map(str::to_owned));
            return Meaning::Other;
        };
        // libtest ends with 101, and only after any other end does Cargo say this. The total was then a child's.
        if line.starts_with("  process didn't exit successfully: ") && !group.adds_up() {
            group.forget_total();
        }
        let had_total = group.has_total();
        if group.read(line) {
            Meaning::Progress
        } else if group.has_total() && !had_total {
            Meaning::Total
        } else {
            Meaning::Other
        }
    }

    fn read_of_build(&mut self, line: &str, names: &Names, setup: &Setup) -> Meaning {
        let message = serde_json::from_str::<Message>(line).ok().filter(|message| !message.reason.is_empty());
        let Some(Message { reason, executable, filenames, target: built, profile, success }) = message else {
            return Meaning::Building;
        };
        self.is_built = reason == "build-finished" && success;
        self.crates.insert(built.name.replace('-', "_"));
        self.products.extend(filenames.into_iter().next());
        if let Some(path) = executable.filter(|_| profile.test) {
            let root = setup.relative(&built.src_path);
            // Two targets may have one root.
            let is_it = |target: &&Target| {
                let is_named =
                    target.kind == "lib" || (built.kind.contains(&target.kind.into()) && built.name == target.name);
                Some(&target.root) == root.as_ref() && is_named
            };
            let target = names.targets().map(|(_, target)| target).filter(is_it).last().cloned();
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            self.waiting.push(Binary { path, file_name, target });
        }
        Meaning::Message
    }
}
