//! Reads the log that `reporters/java/Recorder.java` writes for one JVM, and works out whom each line counts for.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use rtp_core::TestId;

use super::class::INITIALISER;
use crate::inputs::world::Read;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    /// A test function with all its cases, or a file for what happens around its tests.
    Test(String),
    /// The static initialiser of a class.
    Initialiser(String),
    /// What happens outside the tests, and what a library may keep.
    All,
}

#[derive(Default)]
pub(super) struct Activity {
    /// Numbers in [`Log::methods`].
    pub ran: HashSet<usize>,
    /// The classes that were asked for by name.
    pub named: HashSet<String>,
    pub reads: HashSet<Read>,
    /// The jars whose entries were listed.
    pub scanned: HashSet<PathBuf>,
    /// The other files that were open when this one began, as that of a suite is.
    pub around: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Log {
    /// Each is a class, and a name with a descriptor.
    pub methods: IndexSet<(String, String)>,
    pub activities: IndexMap<Owner, Activity>,
    /// The classes whose members were asked for. The answer may have been kept for any test.
    pub reflected: HashSet<String>,
    /// The classes that could not be given probes.
    pub unseen: HashSet<String>,
    pub variables: HashSet<String>,
    /// The paths that the JVM has written before it read them, if it did.
    pub scratch: HashSet<PathBuf>,
    /// The JDK's folder. Without it, the recorder has not started.
    pub home: Option<PathBuf>,
    /// The tests and files that have begun and not ended, each with how often.
    pub open: IndexMap<String, usize>,
}

impl Log {
    /// `id_of` gives the id of a class's method, or of its file.
    pub fn read(text: &str, id_of: &dyn Fn(&str, &str) -> String) -> Self {
        let (mut log, mut initialising, mut opened) = (Self::default(), Vec::new(), HashSet::new());
        let (mut owners, mut ids) = (vec![log.number_of(Owner::All)], HashMap::new());
        for line in text.lines() {
            let Ok([kind, subject, detail]) = serde_json::from_str::<[String; 3]>(line) else { continue };
            let mut are_owners_new = matches!(&*kind, "open" | "close" | "initialised");
            match &*kind {
                "open" | "close" => {
                    let name = (subject, detail.split(['(', '[']).next().unwrap_or_default().to_owned());
                    let id = ids.entry(name).or_insert_with_key(|(class, _)| {
                        TestId::new(&id_of(class, &detail)).without_case().to_string()
                    });
                    log.mark(id, kind == "open");
                }
                "initialised" => initialising.retain(|class| *class != subject),
                "ran" => {
                    are_owners_new = detail == INITIALISER;
                    initialising.extend(are_owners_new.then(|| subject.clone()));
                    let (method, _) = log.methods.insert_full((subject, detail));
                    owners.iter().for_each(|&owner| _ = log.activities[owner].ran.insert(method));
                }
                "named" => owners.iter().for_each(|&owner| _ = log.activities[owner].named.insert(subject.clone())),
                "entries" => _ = log.activities[0].scanned.insert(subject.into()),
                "members" => _ = log.reflected.insert(subject),
                "unseen" => _ = log.unseen.insert(subject),
                "variable" => _ = log.variables.insert(subject),
                "ready" => log.home = Some(subject.into()),
                "written" => log.scratch.extend((!opened.contains(&subject)).then(|| subject.into())),
                _ => {
                    opened.extend((kind == "opened").then(|| subject.clone()));
                    let read = match &*kind {
                        "opened" => Read::Opened(subject.into()),
                        "seen" => Read::Seen(subject.into()),
                        "absent" => Read::Absent(subject.into()),
                        "program" => Read::Program(which::which(&subject).unwrap_or(subject.into())),
                        _ => Read::Network,
                    };
                    let owners = if detail == "library" { &[0] } else { &owners[..] };
                    owners.iter().for_each(|&owner| _ = log.activities[owner].reads.insert(read.clone()));
                }
            }
            if are_owners_new {
                owners = log.owners(&initialising);
            }
        }
        log
    }

    fn number_of(&mut self, owner: Owner) -> usize {
        let entry = self.activities.entry(owner);
        let number = entry.index();
        entry.or_default();
        number
    }

    fn mark(&mut self, id: &str, is_opened: bool) {
        if is_opened {
            let (path, number) = (TestId::new(id).path(), self.number_of(Owner::Test(id.to_owned())));
            let others = self.open.keys().filter(|it| TestId::new(it).name().is_empty() && *it != path);
            self.activities[number].around.extend(others.cloned());
            *self.open.entry(id.to_owned()).or_default() += 1;
        } else if let Some(count) = self.open.get_mut(id) {
            *count -= 1;
            self.open.retain(|_, count| *count > 0);
        }
    }

    /// The numbers of the activities that the next line counts for.
    fn owners(&mut self, initialising: &[String]) -> Vec<usize> {
        let has_a_test = |id: &str| self.open.keys().any(|other| other != id && TestId::new(other).path() == id);
        let mut owners = Vec::from_iter(self.open.keys().filter(|id| !has_a_test(id)).cloned().map(Owner::Test));
        owners.extend(owners.is_empty().then_some(Owner::All));
        owners.extend(initialising.iter().cloned().map(Owner::Initialiser));
        owners.into_iter().map(|owner| self.number_of(owner)).collect()
    }
}
