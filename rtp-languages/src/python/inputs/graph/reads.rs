//! The inputs behind each read that the recorder reports. `python/pytest_rtp/recorder/reads.py` lists the kinds.

use std::path::Path;

use rtp_trace::passes::{Ledger, Node};

use super::{Graph, Item, input};
use crate::inputs::disk::{ABSENT, PRESENT};
use crate::python::inputs::key::{Key, Kind};
use crate::python::inputs::packages::EDITABLE;
use crate::python::inputs::source::{How, first_name};
use crate::python::inputs::today;

/// What stands between the path of a folder and its entries.
const SEPARATOR: char = '\x01';
/// Programs that libraries start to learn about the machine.
const HARMLESS_PROGRAMS: [&str; 8] = ["file", "ld", "ldconfig", "lsb_release", "lscpu", "objdump", "sysctl", "uname"];

impl Graph<'_> {
    pub(super) fn links_of_read(&mut self, read: u32) -> Vec<Node> {
        let recording = self.recording;
        let (kind, name) = recording.reads[read as usize].split_once(':').unwrap_or_default();
        let items = match kind {
            "file" | "present" | "absent" | "folder" => {
                return Vec::from_iter(self.path_node(kind, name, Kind::Folder));
            }
            "child" => match name.parse().ok().and_then(|pid| recording.children.get(&pid)) {
                Some(activity) => return self.nodes_of(activity, true),
                None => self.items_of_program(""),
            },
            "program" => self.items_of_program(name),
            "variable" => vec![input(Kind::Variable, &self.salt, name)],
            "variables" => vec![input(Kind::AllVariables, &self.salt, "")],
            "import" | "preloaded" => Vec::from_iter(self.is_library(name).then(|| Item::Package(name.to_owned()))),
            "module" => {
                let anywhere = self.today.project.load("__main__.py");
                let modules = self.today.project.import(anywhere, name).modules.clone();
                let mut items =
                    Vec::from_iter(modules.into_iter().flat_map(|id| [Item::Module(id), Item::Imports(id)]));
                let package = first_name(name).0;
                items.extend(self.is_library(package).then(|| Item::Package(package.to_owned())));
                items
            }
            "words" => name.split_whitespace().map(|word| Item::Word(word.to_owned())).collect(),
            "interpreter" if Path::new(name) == self.today.project.disk.environment => Vec::new(),
            "interpreter" => vec![input(Kind::Outside, "", "another Python environment")],
            _ => vec![input(Kind::Outside, "", name)],
        };
        self.all(items)
    }

    pub(super) fn searched_node(&mut self, read: u32) -> Option<Node> {
        match self.recording.reads[read as usize].split_once(':')? {
            (kind @ ("file" | "present" | "absent" | "folder"), name) => {
                self.path_node(kind, name, Kind::SearchedFolder)
            }
            _ => None,
        }
    }

    /// Whether a path was there, and what a folder held, are as the recorder saw them. They may have changed since.
    fn path_node(&mut self, read: &str, name: &str, folder_kind: Kind) -> Option<Node> {
        let mut parts = name.split(SEPARATOR);
        let path = self.today.project.disk.portable(Path::new(parts.next()?));
        // All entry points are one input of the session.
        if path.contains("-info/entry_points.txt") {
            return None;
        }
        let (kind, value) = match read {
            "absent" => (Kind::Presence, ABSENT),
            "present" => (Kind::Presence, PRESENT),
            "folder" => (folder_kind, today::folder(folder_kind, parts)),
            _ if self.today.project.disk.file(&path).0 == ABSENT => (Kind::File, Ledger::UNKNOWN),
            _ => return Some(self.node(input(Kind::File, &path, ""))),
        };
        Some(self.ledger.add_input(Key { kind, path: &path, name: "" }.spell(), value))
    }

    /// Another program may read any file and any variable.
    fn items_of_program(&mut self, program: &str) -> Vec<Item> {
        if HARMLESS_PROGRAMS.contains(&program.rsplit('/').next().unwrap_or_default()) {
            return Vec::new();
        }
        let mut items = vec![input(Kind::Tree, "", ""), input(Kind::AllVariables, &self.salt, "")];
        let (start, disk) = (&self.today.start, &self.today.project.disk);
        let search =
            start.variables.as_ref().and_then(|all| all.get("PATH").map(Into::into)).or(std::env::var_os("PATH"));
        items.extend(
            which::which_in(program, search, &start.folder).map(|path| input(Kind::File, &disk.portable(&path), "")),
        );
        items
    }

    /// Code that was made at run time may have the globals of any module.
    pub(super) fn items_of_word(&mut self, word: &str) -> Vec<Item> {
        let mut items = Vec::from_iter(self.was_looked_for(word).then(|| Item::Package(word.to_owned())));
        for id in self.files.clone() {
            if self.today.project.file(id).binders.contains_key(word) {
                let found = self.today.project.resolve(id, word, &[]);
                items.extend(self.items_of_found(&found, How::Call, false));
            }
        }
        items.retain(|item| !matches!(item, Item::Package(name) if !self.is_library(name)));
        items.extend(self.caches.cached_methods(&self.today.project, word).into_iter().map(Item::KeptWork));
        if word == "__doc__" || word == "help" {
            items.push(Item::AllNotes);
        }
        items
    }

    pub(super) fn was_looked_for(&self, module: &str) -> bool {
        self.recording.reads.contains(&format!("import:{module}"))
    }

    fn is_library(&mut self, module: &str) -> bool {
        let anywhere = self.today.project.load("__main__.py");
        !module.starts_with(EDITABLE) && self.today.project.import(anywhere, module).is_library
    }

    /// A package may keep what it has read and what its callbacks have returned, and uses the other packages that it has imported.
    pub(super) fn links_of_package(&mut self, name: &str) -> Vec<Node> {
        let recording = self.recording;
        let origins = recording.origins.iter().filter(|origin| origin.package.as_deref() == Some(name));
        let mut items = Vec::new();
        for origin in origins {
            items.extend(origin.what.read.iter().copied().map(Item::Read));
            let callbacks = origin.what.ran.iter().filter_map(|&body| self.functions[body as usize]);
            items.extend(callbacks.filter(|&function| !self.is_test(function)).map(Item::KeptWork));
        }
        // pytest and its plugins mention many packages that they use only if a test does.
        if !recording.reads.contains(&format!("preloaded:{name}")) {
            for other in self.today.package(name).imports {
                if self.was_looked_for(&other) && self.is_library(&other) {
                    items.push(Item::Package(other));
                }
            }
        }
        self.all(items)
    }
}
