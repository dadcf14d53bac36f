//! What an editor does: keep one workspace and one scorer, and rank again after every edit, saved or not.
//!
//! `cargo run --example editor_loop`

use std::time::Instant;

use rtp::{Cancel, Change, Prepare, Query, Ranking, ScorerOptions, Workspace};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut workspace = Workspace::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop"));
    let mut scorer = rtp::scorer("auto", &ScorerOptions::new())?;
    // In a git checkout, take this from `Repository::change` after each save, so that saved work counts too.
    let saved_change = Change::default();

    for (path, old, typed) in [
        ("shop/coupons.py", "today > self.expires", "today >= self.expires"),
        ("shop/catalog.py", "key=lambda book: book.title)", "key=lambda book: (book."),
        ("shop/templates/receipt.txt", "Amount due", "To pay"),
    ] {
        // Hand a clone to the thread that reads keystrokes, so that the next one can stop this round.
        let cancel = Cancel::new();
        let started = Instant::now();
        let text = workspace.read(path)?.ok_or("the sample project is missing")?;
        workspace.set_buffer(path, text.replace(old, typed));

        let snapshot = workspace.snapshot(&cancel)?;
        let change = workspace.with_buffers(&saved_change)?;
        scorer.prepare(&Prepare::new(&snapshot).with_cancel(&cancel))?;
        let ranking =
            Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()).with_cancel(&cancel))?;

        println!("{path}: {typed}  ({:.1?})", started.elapsed());
        ranking.ids().take(3).for_each(|id| println!("    {id}"));
        workspace.close_buffer(path);
    }
    Ok(())
}
