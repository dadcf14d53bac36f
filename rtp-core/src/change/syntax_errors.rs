//! Warns of the syntax errors that a change leaves in its files.

use rayon::prelude::*;

use crate::{SourceFile, Warning};

/// `others`, and a warning for the first syntax error of each of `files`, sorted.
pub(super) fn with_syntax_errors(others: &[Warning], files: &[&SourceFile]) -> Vec<Warning> {
    // Two or three files are checked sooner than other threads wake up.
    let mut warnings: Vec<Warning> = files.par_iter().with_min_len(2).filter_map(|file| first_error(file)).collect();
    warnings.extend_from_slice(others);
    warnings.sort();
    warnings.dedup();
    warnings
}

fn first_error(file: &SourceFile) -> Option<Warning> {
    let (line, description) = file.reader()?.syntax_error(file.path(), file.text())?;
    Some(Warning::new(file.path(), format!("syntax error on line {line}: {description}")))
}
