//! Warns of the syntax errors that a change leaves in its files.

use rayon::prelude::*;

use crate::{FileChange, Warning};

/// `others`, and a warning for the first syntax error in the new version of each of `files`, sorted.
pub(super) fn with_syntax_errors(others: &[Warning], files: &[FileChange]) -> Vec<Warning> {
    // Two or three files are checked sooner than other threads wake up.
    let mut warnings: Vec<Warning> = files.par_iter().with_min_len(2).filter_map(first_error).collect();
    warnings.extend_from_slice(others);
    warnings.sort();
    warnings.dedup();
    warnings
}

fn first_error(change: &FileChange) -> Option<Warning> {
    let file = change.after()?;
    let was_readable = change.before().is_none_or(|before| before.outline().parse_error.is_none());
    let from_outline = file.outline().parse_error.clone().filter(|_| was_readable);
    let (line, description) = from_outline.or_else(|| file.reader()?.syntax_error(file.path(), file.text()))?;
    Some(Warning::new(file.path(), format!("syntax error on line {line}: {description}")))
}
