//! Makes a [`Failure`] of what a runner printed.

use std::path::Path;

use rtp_core::{Snapshot, TestId};
use rtp_engine::Failure;

const LONGEST_MESSAGE: usize = 1_000;
const LONGEST_DETAILS: usize = 20_000;
const MOST_FRAMES: usize = 32;

pub(super) fn describe(
    id: &str,
    message: &str,
    details: &str,
    folder: &str,
    root: &Path,
    snapshot: &Snapshot,
) -> Failure {
    let details = if details.trim().is_empty() { message } else { details };
    let details = cut(&anstream::adapter::strip_str(details).to_string(), LONGEST_DETAILS);
    let beside_test = TestId::new(id).path().rsplit_once('/').map_or("", |(folder, _)| folder);
    let find = |written: &str| {
        let inside = |start: &str| super::setup::relative_to(root, &root.join(start).join(written));
        let mut paths = [folder, beside_test].into_iter().filter_map(inside);
        // Java's stack traces have only the file's name.
        let named = || snapshot.files().iter().map(|file| file.path()).find(|path| file_name(path) == written);
        paths.find(|path| snapshot.file(path).is_some()).or_else(|| named().map(str::to_owned))
    };
    // The root may have spaces in it, which would end a word.
    let relative = details.replace(&format!("{}/", root.display()), "/./");
    let places = relative.split(|letter: char| letter.is_whitespace() || "()'\"".contains(letter)).filter_map(place);
    let find_any = |path: &str| match path.rsplit_once("/./") {
        Some((_, from_root)) => snapshot.file(from_root).map(|file| file.path().to_owned()),
        None => find(path),
    };
    let mut frames = Vec::from_iter(places.filter_map(|(path, line)| Some((find_any(path)?, line))).take(MOST_FRAMES));
    // These runners print the innermost frame first.
    frames.dedup();
    frames.reverse();
    Failure::new(id, cut(message, LONGEST_MESSAGE)).with_details(details).with_frames(frames)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The path and the line of a word such as `src/cart.rs:12:5:` or `Cart.java:[12,5]`.
fn place(word: &str) -> Option<(&str, u32)> {
    word.match_indices(':').find_map(|(at, _)| {
        let rest = word[at + 1..].trim_start_matches('[');
        let digits = rest.split(|letter: char| !letter.is_ascii_digit()).next()?;
        Some((&word[..at], digits.parse().ok().filter(|_| word[..at].contains('.'))?))
    })
}

/// The start and the end of a long text, since runners put the cause at one or the other.
fn cut(text: &str, most: usize) -> String {
    let text = text.trim_matches('\n').trim_end();
    if text.len() <= most {
        return text.to_owned();
    }
    let (start, end) = (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}\n… {} bytes are cut …\n{}", &text[..start], end - start, &text[end..])
}
