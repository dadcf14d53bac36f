//! The value that each kind of input has now.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rtp_trace::passes::Ledger;

use super::key::Key;
use super::{Compiled, is_build_folder};
use crate::inputs::disk::{ABSENT, Disk, PRESENT, hash_of, is_output};
use crate::inputs::world::{Habits, World};

const HABITS: Habits = Habits { rules: 1, is_litter };

pub(super) struct Today {
    pub world: World,
    pub task: Arc<Compiled>,
    /// Whether the classes are those of an earlier build, and may be older than their sources.
    pub is_presumed: bool,
    build_files: Option<u64>,
}

impl Today {
    pub fn new(task: &Arc<Compiled>, is_presumed: bool) -> Self {
        let world = world(&task.root, task.time, task.about.settings.clone());
        Self { world, task: task.clone(), is_presumed, build_files: None }
    }

    /// The value that a ledger keeps for the run that has just ended.
    pub fn value_in_run(&mut self, key: &Key) -> u64 {
        match key {
            Key::World(fact) => self.world.value_in_run(fact),
            _ => self.value(key),
        }
    }

    pub fn value(&mut self, key: &Key) -> u64 {
        let (classes, as_it_was) = (&self.task.classes, |is_same| if is_same { PRESENT } else { Ledger::UNKNOWN });
        match key {
            Key::Method(class, name) => {
                classes.get(class).and_then(|it| it.methods.get(name)).map_or(ABSENT, |it| it.code.hash)
            }
            Key::Shape(class) => classes.get(class).map_or(ABSENT, |it| it.shape.hash),
            Key::Surface(class) => classes.get(class).map_or(ABSENT, |it| it.surface.hash),
            Key::Bytes(class) => classes.get(class).map_or(ABSENT, |it| it.bytes),
            Key::Package(name) => classes.has_package(name).into(),
            Key::TestClasses => {
                // Those of anonymous classes come and go with the code in methods.
                let is_named = |name: &&str| !name.ends_with(|it: char| it.is_ascii_digit()) || !name.contains('$');
                hash_of(&Vec::from_iter(classes.names_in(&self.task.about.test_folders).filter(is_named)))
            }
            Key::Libraries => classes.libraries,
            Key::Source(path, then) => as_it_was(!self.is_presumed || self.world.disk.file(path).0 == *then),
            Key::BuildFiles(then) => {
                let disk = &mut self.world.disk;
                as_it_was(!self.is_presumed || *self.build_files.get_or_insert_with(|| build_files(disk)) == *then)
            }
            Key::World(fact) => self.world.value(fact).0,
        }
    }
}

fn world(root: &Path, started: SystemTime, settings: String) -> World {
    World::new(Disk::without_environment(root, started), HABITS, [("settings".to_owned(), settings)])
}

/// One hash of the resources, the settings, and the sources in other languages of the JVM.
pub(super) fn build_files(disk: &mut Disk) -> u64 {
    let is_read = |path: &&str| {
        let endings = ["pom.xml", ".gradle", ".kts", "gradle.properties", ".versions.toml", ".kt", ".groovy", ".scala"];
        path.contains("resources/") || path.contains(".mvn/") || endings.iter().any(|it| path.ends_with(it))
    };
    let paths = disk.unignored_paths(is_litter);
    disk.files(paths.iter().map(String::as_str).filter(is_read).collect()).0
}

/// Whether a file or folder is of a kind that running the tests leaves behind. A package may be called `build`.
fn is_litter(name: &str) -> bool {
    let is_of_tools = (is_build_folder(name) && name != "build") || name == ".gradle";
    is_of_tools || (is_output(name) && !name.starts_with("junit") && !name.ends_with(".java"))
}
