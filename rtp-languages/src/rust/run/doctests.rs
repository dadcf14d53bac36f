//! The ids of doctests, and the filters that choose them.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use rtp_core::{DOCTEST_NAME, Snapshot, TestId};

use super::cargo::Cargo;
use crate::rust::inputs::Example;

/// The id of each of these examples, by its name.
pub(super) fn ids<'a>(
    names: impl Iterator<Item = &'a str>,
    cargo: &Cargo,
    snapshot: &Snapshot,
) -> IndexMap<String, String> {
    let names = IndexSet::<&str>::from_iter(names);
    let places = Vec::from_iter(names.into_iter().filter_map(|name| Some((name, place_of(name, cargo, snapshot)?))));
    let mut siblings: HashMap<&str, Vec<(u32, &str)>> = HashMap::new();
    for (name, (id, line)) in &places {
        siblings.entry(id).or_default().push((*line, name));
    }
    let mut ids = IndexMap::new();
    for (name, (id, line)) in &places {
        // Several examples of one item are its cases, numbered so that their ids outlast edits above them.
        let siblings = &siblings[id.as_str()];
        let number = 1 + siblings.iter().filter(|&&other| other < (*line, *name)).count();
        ids.insert(name.to_string(), if siblings.len() > 1 { format!("{id}[{number}]") } else { id.clone() });
    }
    ids
}

/// The file as it is written, the item and the line in `src/cart.rs - cart::Cart::total (line 12)`.
fn parts_of(name: &str) -> Option<(&str, &str, u32)> {
    let (start, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
    let (written, item) = start.split_once(" - ")?;
    Some((written, item, line.parse().ok()?))
}

pub(super) fn example(name: &str, id: &str) -> Option<Example> {
    let (written, _, line) = parts_of(name)?;
    let symbol =
        format!("_doctest_main_{}_{line}", written.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
    Some(Example { id: id.to_owned(), path: TestId::new(id).path().to_owned(), line, symbol })
}

/// The id of the documentation that this is an example in, and its line.
fn place_of(name: &str, cargo: &Cargo, snapshot: &Snapshot) -> Option<(String, u32)> {
    let (written, item, line) = parts_of(name)?;
    let path = cargo.path_of(written).unwrap_or_else(|| written.to_owned());
    let documented = snapshot.file(&path).map(|file| file.definition_at(line).unwrap_or_else(|| file.module()));
    let outward = std::iter::successors(documented, |definition| definition.parent());
    let known =
        outward.map(|it| format!("{}::{DOCTEST_NAME}", it.id_in_file())).find(|id| snapshot.suite().find(id).is_some());
    let item = item.trim().replace(['[', ']'], "");
    Some((known.unwrap_or_else(|| format!("{path}::{item}::{DOCTEST_NAME}").replace("::::", "::")), line))
}

/// rustdoc splits its filters at spaces, so no filter can be a whole name. This is the word that fewest others have.
pub(super) fn filter_for<'a>(name: &'a str, all: &IndexMap<String, String>) -> &'a str {
    let words = name.split(' ').filter(|word| !word.is_empty() && !word.starts_with('-'));
    words.min_by_key(|word| all.keys().filter(|other| other.contains(word)).count()).unwrap_or(name)
}
