//! One long-lived process on a project on disk, as an editor keeps one. It prints JSON.
//!
//! ```sh
//! cargo bench --bench session -- edits PROJECT COUNT
//! cargo bench --bench session -- queries PROJECT COUNT
//! ```
//!
//! `benches/compare/edit_speed.py` and `bm25_speed.py` run these beside their peers.

mod edits;
mod queries;

use std::time::Instant;

use rtp::{DefinitionKind, Snapshot, SourceFile};

/// The binary's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The last line of a function.
struct Site {
    file: SourceFile,
    line: usize,
}

impl Site {
    /// `count` sites, drawn evenly from the functions of either the tests or the product.
    fn draw(snapshot: &Snapshot, in_tests: bool, count: usize) -> Result<Vec<Self>> {
        let files = snapshot.files().iter().filter(|file| snapshot.is_test_code(file.path()) == in_tests);
        let functions: Vec<_> =
            files.flat_map(SourceFile::definitions).filter(|found| found.kind() == DefinitionKind::Function).collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut site = || {
            let function = random.choice(&functions).ok_or("the project has no function to edit")?;
            Ok(Self { file: function.file().clone(), line: *function.lines().end() as usize })
        };
        (0..count).map(|_| site()).collect()
    }

    /// The file with a word on that line that no other `round` has.
    fn edited(&self, round: usize) -> String {
        let text = self.file.text();
        let end = text.match_indices('\n').nth(self.line - 1).map_or(text.len(), |(at, _)| at);
        format!("{} + step{round}{}", &text[..end], &text[end..])
    }
}

/// What `work` gives, and how many milliseconds it took.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let started = Instant::now();
    let value = std::hint::black_box(work()?);
    Ok((value, started.elapsed().as_secs_f64() * 1000.0))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.as_slice() {
        [mode, project, count] if mode == "edits" => edits::run(project, count.parse()?),
        [mode, project, count] if mode == "queries" => queries::run(project, count.parse()?),
        // A plain `cargo bench` has no project to give.
        _ => {
            eprintln!("skipped; usage: cargo bench --bench session -- edits|queries PROJECT COUNT");
            Ok(())
        }
    }
}
