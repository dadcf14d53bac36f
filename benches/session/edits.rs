//! A fresh index, and then the way from each of many edits to its ranking.

use rtp::{Cancel, Change, Prepare, Query, Ranking, Scorer, ScorerOptions, Snapshot, StateDir, Workspace};
use serde_json::json;

use crate::{Result, Site, timed};

/// How often resident memory is noted.
const CHECKPOINTS: usize = 10;

struct Session {
    workspace: Workspace,
    scorer: Box<dyn Scorer>,
}

impl Session {
    fn catch_up(&mut self) -> Result<Snapshot> {
        let snapshot = self.workspace.snapshot(&Cancel::new())?;
        self.scorer.prepare(&Prepare::new(&snapshot))?;
        Ok(snapshot)
    }

    fn rank(&mut self, path: &str, text: String) -> Result<()> {
        self.workspace.set_buffer(path, text);
        let snapshot = self.catch_up()?;
        let change = self.workspace.with_buffers(&Change::default())?;
        let ranking = Ranking::new(&self.scorer, &Query::new(&snapshot, &change, &snapshot.candidates()))?;
        assert!(!change.is_empty() && ranking.entries().len() == snapshot.suite().len());
        Ok(())
    }
}

/// In megabytes, on Linux.
fn resident_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

pub fn run(project: &str, count: usize) -> Result<()> {
    let options = ScorerOptions::new().with_state(StateDir::locate(project));
    let mut session = Session { workspace: Workspace::open(project), scorer: rtp::scorer("auto", &options)? };
    let (snapshot, fresh) = timed(|| session.catch_up())?;
    let (code, tests) = (Site::draw(&snapshot, false, count / 2)?, Site::draw(&snapshot, true, count / 2)?);
    let size = snapshot.suite().len();
    drop(snapshot);

    let (mut times, mut memory) = ([Vec::new(), Vec::new()], Vec::new());
    let sites = code.iter().zip(&tests).flat_map(|(code, test)| [code, test]);
    for (round, site) in sites.enumerate() {
        let text = site.edited(round);
        times[round % 2].push(timed(|| session.rank(site.file.path(), text))?.1);
        // Undone, so that every change is one line.
        session.workspace.close_buffer(site.file.path());
        session.catch_up()?;
        if (round + 1) % count.div_ceil(CHECKPOINTS) == 0 {
            memory.extend(resident_memory());
        }
    }
    let edits = json!({ "edit to the code": times[0], "edit to a test": times[1] });
    println!("{}", json!({ "tests": size, "fresh": fresh, "edits": edits, "memory": memory }));
    Ok(())
}
