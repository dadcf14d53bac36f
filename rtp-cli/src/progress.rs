//! Shows what a scorer reports: notes, warnings, and a bar if standard error is a terminal.

use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rtp::Event;

use crate::output;

pub fn listener() -> impl Fn(Event<'_>) + Send + Sync {
    // Made only when needed, since most rankings are over before anything could be drawn.
    let shown = Mutex::new(None::<ProgressBar>);
    move |event| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        let aside = |say: &dyn Fn()| shown.as_ref().map_or_else(say, |bar| bar.suspend(say));
        match event {
            Event::Warning(warning) => aside(&|| output::warn(&warning)),
            Event::Note(note) => aside(&|| output::note(note)),
            Event::Progress { done, total, .. } if done >= total => *shown = None,
            Event::Progress { task, done, total, .. } => {
                shown.get_or_insert_with(|| bar(task, total)).set_position(done as u64)
            }
            _ => {}
        }
    }
}

fn bar(task: &str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(total as u64).with_message(task.to_owned()).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
