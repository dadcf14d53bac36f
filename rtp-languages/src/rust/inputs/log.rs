//! What the recorders of a run have written. `reporters/rust/record.rs` is the other side.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read as _, Write};
use std::path::{Path, PathBuf};

use crate::inputs::world::Read;

/// The file has this size from the start, and takes room only as it is filled.
const LARGEST_LOG: u64 = 1 << 30;
const HEADER_BYTES: u64 = 24;

#[derive(Default)]
pub(super) struct Activity {
    pub probes: Vec<u64>,
    pub reads: Vec<Read>,
    /// The number of each process that it has started, and the program that it asked for.
    pub children: Vec<(u64, PathBuf)>,
}

#[derive(Default)]
pub(super) struct Process {
    pub number: u64,
    pub program: PathBuf,
    /// Of an example in the documentation, the name that rustdoc has made from its file and its line.
    pub example: String,
    pub variables: HashSet<String>,
    /// What each thread did that the main one has started and named, with the threads that began and ended within it.
    pub tests: Vec<(String, Activity)>,
    /// What may have been done for any of them.
    pub shared: Activity,
}

#[derive(Default)]
struct Thread {
    process: usize,
    /// The thread above it that the main one has started, which may be itself.
    test: Option<u64>,
    /// Its name, and the place of its last record in the log.
    end: Option<(String, usize)>,
    activity: Activity,
    sockets: Vec<(u64, String)>,
}

pub(super) fn create(path: &Path) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all([LARGEST_LOG, HEADER_BYTES, 1].map(u64::to_ne_bytes).as_flattened())?;
    file.set_len(LARGEST_LOG)
}

pub(super) fn read(path: &Path) -> io::Result<Vec<Process>> {
    let (mut file, mut header, mut bytes) = (fs::File::open(path)?, [[0; 8]; 3], Vec::new());
    file.read_exact(header.as_flattened_mut())?;
    let used = u64::from_ne_bytes(header[1]);
    if used > LARGEST_LOG {
        return Err(io::Error::other("it is more than the 1 GiB that there is room for"));
    }
    file.take(used.saturating_sub(HEADER_BYTES)).read_to_end(&mut bytes)?;

    let (mut processes, mut threads) = (Vec::<Process>::new(), HashMap::<u64, Thread>::new());
    let (mut by_number, mut bound) = (HashMap::new(), HashSet::new());
    for (place, record) in bytes.split(|byte| *byte == 0).enumerate() {
        let number = |start: usize| u64::from_str_radix(str::from_utf8(record.get(start..start + 16)?).ok()?, 16).ok();
        let Some((own, value)) = number(1).zip(number(17)) else { continue };
        let (text, thread) = (String::from_utf8_lossy(&record[33..]), threads.entry(own).or_default());
        let path = || PathBuf::from(&*text);
        match record[0] {
            b'h' => thread.activity.probes.push(value),
            b'o' => thread.activity.reads.push(Read::Opened(path())),
            b's' => thread.activity.reads.push(Read::Seen(path())),
            b'a' => thread.activity.reads.push(Read::Absent(path())),
            b'x' => thread.activity.children.push((value, path())),
            b'n' => thread.sockets.push((value, text.into_owned())),
            b'b' => _ = bound.insert((value, text.into_owned())),
            b'e' => thread.end = Some((text.into_owned(), place)),
            b't' => thread.process = by_number.get(&value).copied().unwrap_or(usize::MAX),
            b'c' => {
                let created =
                    Thread { process: thread.process, test: thread.test.or(Some(value)), ..Thread::default() };
                threads.insert(value, created);
            }
            // A library that is loaded later has a recorder of its own.
            b'p' if processes
                .get(thread.process)
                .is_some_and(|known| known.program == path() && known.number == value) => {}
            b'p' => {
                thread.process = processes.len();
                by_number.insert(value, processes.len());
                processes.push(Process { number: value, program: path(), ..Process::default() });
            }
            b'v' => {
                processes.get_mut(thread.process).into_iter().for_each(|it| _ = it.variables.insert(text.to_string()))
            }
            _ => processes.get_mut(thread.process).into_iter().for_each(|it| it.example = text.to_string()),
        }
    }
    bound.remove(&(0, String::new()));
    deal_out(threads, &mut processes, &bound);
    Ok(processes)
}

/// Gives what each thread did to its test, or else to its process. `bound` are the sockets that the run has made itself.
fn deal_out(threads: HashMap<u64, Thread>, processes: &mut [Process], bound: &HashSet<(u64, String)>) {
    let mut tests = HashMap::new();
    for (&number, thread) in threads.iter().filter(|(number, thread)| thread.test == Some(**number)) {
        if let Some(((name, end), process)) = thread.end.as_ref().zip(processes.get_mut(thread.process)) {
            tests.insert(number, (process.tests.len(), *end));
            process.tests.push((name.clone(), Activity::default()));
        }
    }
    for Thread { process, test, end, activity, sockets } in threads.into_values() {
        let Some(process) = processes.get_mut(process) else { continue };
        let test = test.and_then(|test| tests.get(&test)).filter(|(_, last)| end.is_some_and(|(_, end)| end <= *last));
        let all = test.map_or(&mut process.shared, |(test, _)| &mut process.tests[*test].1);
        all.probes.extend(activity.probes);
        all.reads.extend(
            activity.reads.into_iter().chain(sockets.iter().any(|it| !bound.contains(it)).then_some(Read::Network)),
        );
        all.children.extend(activity.children);
    }
}
