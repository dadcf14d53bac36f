//! What the recorder in one test binary has written. `reporters/go/record.go` is the other side.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::project::{Id, Project};
use crate::inputs::world::Read;

/// What happened between two marks.
#[derive(Default)]
pub(super) struct Segment {
    /// Each with the number of its file.
    pub probes: Vec<(usize, usize)>,
    pub reads: Vec<Read>,
}

/// It stands for the path of a test's own binary, in which no flags are read if the test starts it.
const ITSELF: &str = "itself";

pub(super) fn is_itself(read: &Read) -> bool {
    matches!(read, Read::Program(path) if path.as_os_str() == ITSELF)
}

#[derive(Default)]
pub(super) struct Test {
    pub segments: Vec<usize>,
    pub is_parallel: bool,
}

#[derive(Default)]
pub(super) struct Recording {
    /// Where the binary started.
    pub folder: PathBuf,
    pub segments: Vec<Segment>,
    /// The segments before the first test and after the last.
    pub shared: Vec<usize>,
    /// Those that have ended, by their ids.
    pub tests: IndexMap<String, Test>,
    pub variables: HashSet<String>,
    /// What was read while each function was at work.
    pub read_under: HashMap<Id, HashSet<Read>>,
}

/// A test that has begun and not ended.
struct Open {
    id: String,
    first_segment: usize,
    test: Test,
    has_resumed: bool,
}

/// The project's files by the names that the recorder has for them.
pub(super) struct Places(HashMap<String, usize>);

impl Places {
    pub fn of(project: &Project) -> Self {
        let mut places = HashMap::new();
        for (number, file) in project.files.iter().enumerate() {
            let (package, name) = (project.package_of(number), crate::paths::split(&file.path).1);
            let trimmed = format!("{}/{name}", package.scope.trim_end_matches("_test"));
            places.extend(
                [file.path.clone(), package.folder.join(name).display().to_string(), trimmed].map(|it| (it, number)),
            );
        }
        Self(places)
    }

    fn declarations_at<'a>(&self, frame: &str, project: &'a Project) -> Option<impl Iterator<Item = Id> + use<'a>> {
        let (path, line) = frame.rsplit_once(':')?;
        let (file, line) = (*self.0.get(path)?, line.parse().ok()?);
        let declarations = project.files[file].source.declarations.iter().enumerate();
        Some(declarations.filter(move |(_, it)| it.lines.contains(&line)).map(move |(index, _)| (file, index)))
    }
}

impl Recording {
    /// `None` if it names something that the project does not have.
    pub fn read(text: &str, project: &Project, places: &Places) -> Option<Self> {
        let (mut recording, mut segment) = (Self::default(), Segment::default());
        let (mut open, mut last_ended): (IndexMap<&str, Open>, Option<String>) = Default::default();
        // What a test makes for itself is no input, although it is there when it is read.
        let mut made: HashSet<&Path> = HashSet::new();
        // A process that was killed leaves half a line, and the lines before it still hold.
        for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
            let mut fields = line.split('\t');
            let (kind, name) = (fields.next()?, fields.next().unwrap_or_default());
            let path = Path::new(name);
            let read = match kind {
                "start" => {
                    recording.folder = path.to_owned();
                    continue;
                }
                "variable" => {
                    recording.variables.insert(name.to_owned());
                    continue;
                }
                "ran" => {
                    let file = *places.0.get(name)?;
                    for probe in fields {
                        segment.probes.push((
                            file,
                            probe.parse().ok().filter(|it| *it < project.files[file].source.probes.len())?,
                        ));
                    }
                    continue;
                }
                "begin" | "resumed" | "end" | "leaving" => {
                    let is_last = kind == "leaving";
                    recording.end_segment(
                        std::mem::take(&mut segment),
                        &mut open,
                        last_ended.as_ref().filter(|_| !is_last),
                    );
                    last_ended = recording.mark(kind, name, fields.next(), &mut open).or(last_ended);
                    continue;
                }
                "network" => Read::Network,
                ITSELF => Read::Program(ITSELF.into()),
                "program" => Read::Program(path.to_owned()),
                _ if name == "?" => Read::Program(PathBuf::new()),
                _ if made.contains(path) || kind == "absent" => Read::Absent(path.to_owned()),
                "open" => Read::Opened(path.to_owned()),
                _ => Read::Seen(path.to_owned()),
            };
            made.extend((kind == "absent").then_some(path));
            for function in fields.filter_map(|frame| places.declarations_at(frame, project)).flatten() {
                recording.read_under.entry(function).or_default().insert(read.clone());
            }
            segment.reads.push(read);
        }
        recording.end_segment(segment, &mut open, None);
        Some(recording)
    }

    /// What runs between two tests is taken to be left over from the earlier one.
    fn end_segment(&mut self, segment: Segment, open: &mut IndexMap<&str, Open>, last_ended: Option<&String>) {
        let number = self.segments.len();
        self.segments.push(segment);
        let running = open.values_mut().filter(|it| it.has_resumed || !it.test.is_parallel);
        if running.map(|it| it.test.segments.push(number)).count() > 0 {
            return;
        }
        match last_ended.and_then(|id| self.tests.get_mut(id)) {
            Some(test) => test.segments.push(number),
            None if open.is_empty() => self.shared.push(number),
            None => {}
        }
    }

    /// Returns the id of the test that has ended, if one has.
    fn mark<'a>(
        &mut self,
        kind: &str,
        name: &'a str,
        id: Option<&str>,
        open: &mut IndexMap<&'a str, Open>,
    ) -> Option<String> {
        if kind == "end" {
            let Open { id, first_segment, mut test, has_resumed } = open.shift_remove(name)?;
            // Without a word of when it went on, it may have done anything since it began.
            if test.is_parallel && !has_resumed {
                test.segments = (first_segment..self.segments.len()).collect();
            }
            let known = self.tests.entry(id.clone()).or_default();
            known.segments.extend(test.segments);
            known.is_parallel |= test.is_parallel;
            return Some(id);
        }
        // Another test can begin or go on only while the last one to begin is waiting.
        if let Some((_, waiting)) = open.last_mut().filter(|_| !name.contains('/') && kind != "leaving") {
            waiting.test.is_parallel = true;
        }
        if let Some(id) = id {
            let (first_segment, test) = (self.segments.len(), Test::default());
            // A package and its external tests may both have a name. If both are open, neither is known to end.
            if open.insert(name, Open { id: id.to_owned(), first_segment, test, has_resumed: false }).is_some() {
                open.shift_remove(name);
            }
        } else if let Some(resumed) = open.get_mut(name) {
            resumed.has_resumed = true;
        }
        None
    }

    pub fn functions_in<'a>(&'a self, segment: usize, project: &'a Project) -> impl Iterator<Item = Id> {
        self.segments[segment]
            .probes
            .iter()
            .map(|&(file, probe)| (file, project.files[file].source.probes[probe].declaration))
    }
}
