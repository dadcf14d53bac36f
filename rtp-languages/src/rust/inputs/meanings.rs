//! Finds the items that a name may stand for. It goes by the last name of a path and by what is visible, and never by
//! types, so it may find too many but not too few.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::part::ANY_NAME;
use super::source::{Item, Kind, Piece, Source, Visibility, WHOLE_CRATE, WHOLE_MODULE};

/// What one call of the compiler has read.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Crate {
    /// Its files of Rust in the project.
    pub files: Vec<String>,
    /// The numbers of the project's libraries that it links, directly or not.
    pub libraries: Vec<usize>,
    pub is_test: bool,
}

/// An item as one crate has it. They are the numbers of the crate, the file and the item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub within: usize,
    pub file: usize,
    pub item: usize,
}

pub(super) struct Meanings {
    pub crates: Vec<Crate>,
    pub sources: IndexMap<String, Arc<Source>>,
    /// For each crate, the items that answer to each use.
    answers: Vec<HashMap<String, Vec<Place>>>,
    aliases: HashSet<String>,
    by_name: Vec<HashMap<String, usize>>,
    /// For each file, the inline modules that have a file below them.
    parents: Vec<HashSet<String>>,
    /// For each crate, whether it has `include!`.
    pub is_flat: Vec<bool>,
}

impl Meanings {
    pub fn new(crates: Vec<Crate>, mut source_of: impl FnMut(&str) -> Arc<Source>) -> Self {
        let mut sources = IndexMap::new();
        for path in crates.iter().flat_map(|it| &it.files) {
            sources.entry(path.clone()).or_insert_with(|| source_of(path));
        }
        let of_kind = |kind: Kind| -> HashSet<String> {
            let items = sources.values().flat_map(|source| &source.items).filter(|(_, item)| item.kind == kind);
            items.flat_map(|(_, item)| item.answers.iter().cloned()).collect()
        };
        let (types, traits, aliases) = (of_kind(Kind::Type), of_kind(Kind::Trait), of_kind(Kind::Alias));
        let names = |source: &Arc<Source>| source.items.iter().map(|(name, _)| name.clone()).zip(0..).collect();
        let parents = |source: &Arc<Source>| {
            source.items.iter().filter(|(_, it)| it.kind == Kind::ModuleFile).map(|(_, it)| it.module.clone()).collect()
        };
        let is_flat = crates.iter().map(|it| it.files.iter().any(|path| sources[path].includes_code)).collect();
        let (by_name, parents) = (sources.values().map(names).collect(), sources.values().map(parents).collect());
        let mut meanings = Self { crates, sources, answers: Vec::new(), aliases, by_name, parents, is_flat };
        for number in 0..meanings.crates.len() {
            let mut answers: HashMap<String, Vec<Place>> = HashMap::new();
            for place in meanings.items_of(number) {
                for answer in all_answers(meanings.item(place), &types, &traits) {
                    answers.entry(answer).or_default().push(place);
                }
            }
            meanings.answers.push(answers);
        }
        meanings
    }

    pub fn items_of(&self, within: usize) -> impl Iterator<Item = Place> {
        self.crates[within].files.iter().flat_map(move |path| self.items_in(within, path))
    }

    pub fn items_in(&self, within: usize, path: &str) -> impl Iterator<Item = Place> + use<'_> {
        let (file, count) = self.sources.get_full(path).map_or((0, 0), |(file, _, source)| (file, source.items.len()));
        let all = (0..count).map(move |item| Place { within, file, item });
        all.filter(move |&place| self.crates[within].is_test || !self.item(place).is_for_tests)
    }

    pub fn find(&self, within: usize, path: &str, name: &str) -> Option<Place> {
        let file = self.sources.get_index_of(path).filter(|_| within < self.crates.len())?;
        Some(Place { within, file, item: *self.by_name[file].get(name)? })
    }

    pub fn item(&self, place: Place) -> &Item {
        &self.sources[place.file].items[place.item].1
    }

    /// The path of its file, and its name there.
    pub fn name(&self, place: Place) -> (&str, &str) {
        let path = self.sources.get_index(place.file).map_or("", |(path, _)| path);
        (path, &self.sources[place.file].items[place.item].0)
    }

    /// A crate, and the libraries that it links.
    pub fn linked(&self, within: usize) -> impl Iterator<Item = usize> {
        self.crates[within].libraries.iter().copied().chain([within])
    }

    /// The items of a crate that count for whoever links it.
    pub fn of_whole_crate(&self, within: usize) -> Vec<Place> {
        self.answers.get(within).and_then(|answers| answers.get(WHOLE_CRATE)).cloned().unwrap_or_default()
    }

    pub fn shown_bodies(&self, within: usize) -> Vec<Place> {
        let items = (within < self.crates.len()).then(|| self.items_of(within));
        items.into_iter().flatten().filter(|&place| self.item(place).shows_body).collect()
    }

    /// All that the names in a piece of an item may stand for.
    pub fn used_by(&self, place: Place, piece: Piece) -> Vec<Place> {
        let (item, mut found) = (self.item(place), Vec::new());
        let uses = &item.part(piece).uses;
        // An example is a crate of its own, which may use any library of the project.
        let crates = match piece {
            Piece::Documentation => Vec::from_iter((0..self.crates.len()).filter(|&it| !self.crates[it].is_test)),
            _ => Vec::from_iter(self.linked(place.within)),
        };
        if uses.contains(ANY_NAME) {
            return crates.into_iter().flat_map(|within| self.items_of(within)).collect();
        }
        let look_up = |name: &str, found: &mut Vec<Place>| {
            let all = crates.iter().filter_map(|&within| self.answers[within].get(name)).flatten();
            found.extend(all.filter(|&&other| self.can_see(place, other)));
        };
        for name in uses.iter().map(String::as_str).chain([WHOLE_MODULE]) {
            look_up(name, &mut found);
            if let Some((owner, member)) = name.split_once("::").filter(|(owner, _)| !owner.is_empty()) {
                look_up(&format!("?::{member}"), &mut found);
                if self.aliases.contains(owner) {
                    [member, &name[owner.len()..]].into_iter().for_each(|name| look_up(name, &mut found));
                }
            }
        }
        // A macro may make a method or a member of any name that it is given.
        let is_macro = |place: Place| self.item(place).kind == Kind::Macro;
        if is_macro(place) || found.iter().any(|&other| is_macro(other)) {
            uses.iter().for_each(|name| look_up(&format!("::{name}"), &mut found));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn can_see(&self, from: Place, to: Place) -> bool {
        let (user, used) = (self.item(from), self.item(to));
        if from.within != to.within {
            used.visibility == Visibility::Everywhere
        } else if used.visibility > Visibility::Module || user.kind == Kind::Macro || self.is_flat[from.within] {
            true
        } else if from.file == to.file {
            user.module.starts_with(&used.module)
        } else {
            self.parents[to.file].iter().any(|module| module.starts_with(&used.module))
        }
    }
}

/// `types` and `traits` are the names of those that the project declares.
fn all_answers(item: &Item, types: &HashSet<String>, traits: &HashSet<String>) -> Vec<String> {
    let (mut answers, is_of_own_type) = (item.answers.clone(), types.contains(&item.owner));
    if let Kind::Implementation { names, has_data } = &item.kind {
        let counts =
            |name: &&String| types.contains(*name) || (traits.contains(*name) && (*has_data || !is_of_own_type));
        answers.extend(names.iter().filter(counts).cloned());
        answers.extend(answers.is_empty().then(|| WHOLE_CRATE.to_owned()));
    } else if !is_of_own_type && !item.owner.is_empty() {
        // It is a member of a type that goes by another name.
        answers.extend(item.answers.iter().filter(|it| it.starts_with("::")).map(|member| format!("?{member}")));
    }
    answers
}
