//! What a test can depend on, and what lies behind each such thing.

use std::collections::HashSet;

use super::builds::Build;
use super::key::Key;
use super::meanings::{Meanings, Place};
use super::source::{Kind, Piece};
use crate::inputs::world::{Fact, Read, World};
use crate::paths::{folder_of, join};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Thing {
    Input(Key),
    Piece(Place, Piece),
    /// What counts for whoever links a crate.
    Linked(usize),
    /// All files of a crate, and of those that it was built with.
    Whole(usize),
    /// What it takes for a crate to compile, once its libraries do.
    Compiles(usize),
    /// The bodies in a crate and its libraries that may decide whether code which never runs them compiles.
    ShownBodies(usize),
    Read(Read),
}

impl From<Fact> for Thing {
    fn from(fact: Fact) -> Self {
        Self::Input(Key::World(fact))
    }
}

pub(super) struct Things<'a> {
    pub meanings: &'a Meanings,
    pub builds: &'a [Build],
    pub world: &'a World,
}

impl Things<'_> {
    pub fn behind(&self, thing: &Thing) -> Vec<Thing> {
        let (meanings, head) = (self.meanings, |place| Thing::Piece(place, Piece::Head));
        match *thing {
            Thing::Input(Key::Selection) => vec![Thing::Input(Key::Manifests)],
            Thing::Input(_) => Vec::new(),
            Thing::Read(ref read) => self.world.facts_of(read).into_iter().map(Thing::from).collect(),
            Thing::Piece(place, piece) => self.behind_piece(place, piece),
            Thing::Linked(within) => {
                let build = &self.builds[within];
                let mut things = vec![Thing::Input(Key::OfWholeCrate(within))];
                things.extend(meanings.of_whole_crate(within).into_iter().map(head));
                let has_unread_code =
                    build.has_generated_code || (meanings.is_flat[within] && !build.other_files.is_empty());
                things.extend(meanings.items_of(within).filter(|_| has_unread_code).map(head));
                things.extend(
                    build.keys.iter().cloned().map(Thing::Input).chain(build.tools.iter().copied().map(Thing::Whole)),
                );
                things.extend(self.unclaimed_files(within).map(|path| Fact::File(path.clone()).into()));
                things.into_iter().chain(meanings.crates[within].libraries.iter().copied().map(Thing::Linked)).collect()
            }
            Thing::Whole(within) => {
                let libraries = meanings.crates[within].libraries.iter().copied().map(Thing::Whole);
                self.files_of(within).chain(libraries).chain([Thing::Linked(within)]).collect()
            }
            Thing::Compiles(within) => {
                let pieces = meanings
                    .items_of(within)
                    .flat_map(|it| [Piece::Head, Piece::Body].map(|piece| Thing::Piece(it, piece)));
                self.files_of(within)
                    .chain(pieces)
                    .chain([Thing::Linked(within), Thing::ShownBodies(within), Thing::Input(Key::Selection)])
                    .collect()
            }
            Thing::ShownBodies(within) => {
                let bodies = meanings.shown_bodies(within).into_iter().map(|it| Thing::Piece(it, Piece::Body));
                let libraries = meanings.crates[within].libraries.iter().copied().map(Thing::ShownBodies);
                bodies.chain(libraries).chain([Thing::Input(Key::ShownBodies(within))]).collect()
            }
        }
    }

    fn files_of(&self, within: usize) -> impl Iterator<Item = Thing> {
        let files = self.meanings.crates[within].files.iter().chain(&self.builds[within].other_files);
        files.map(|path| Fact::File(path.clone()).into())
    }

    /// Whether the recorder would have heard if this function had run.
    pub fn has_probes(&self, place: Place) -> bool {
        !self.meanings.item(place).probes.is_empty()
            && !self.builds[place.within].unprobed.contains(self.meanings.name(place).0)
    }

    /// The functions of a trait or an implementation. They follow it in its file.
    pub fn members(&self, place: Place) -> impl Iterator<Item = Place> {
        let has_members = matches!(self.meanings.item(place).kind, Kind::Trait | Kind::Implementation { .. });
        let later = (place.item + 1..if has_members { self.meanings.sources[place.file].items.len() } else { 0 })
            .map(move |item| Place { item, ..place });
        later.filter(move |&other| self.meanings.item(other).parent.as_deref() == Some(self.meanings.name(place).1))
    }

    fn behind_piece(&self, place: Place, piece: Piece) -> Vec<Thing> {
        let (meanings, (path, name)) = (self.meanings, self.meanings.name(place));
        let (item, used) = (meanings.item(place), meanings.used_by(place, piece));
        let keys =
            [Key::Code(path.into(), name.into(), piece), Key::Names(place.within, path.into(), name.into(), piece)];
        let mut things = Vec::from(keys.map(Thing::Input));
        things.extend(self.included(place, piece).flatten().map(|path| Fact::File(path).into()));
        things.extend(item.part(piece).takes_all_variables.then(|| Fact::AllVariables.into()));
        let sees_lines = |place: &Place| meanings.item(*place).head.sees_lines || meanings.item(*place).body.sees_lines;
        if item.part(piece).sees_lines || (piece != Piece::Head && used.iter().any(sees_lines)) {
            things.push(Fact::File(path.to_owned()).into());
        }
        // An example has no result of its own for compiling.
        let shown = used.iter().filter(|&&other| piece == Piece::Documentation && meanings.item(other).shows_body);
        things.extend(shown.map(|other| Thing::ShownBodies(other.within)));
        things.extend(used.into_iter().map(|other| Thing::Piece(other, Piece::Head)));
        if piece == Piece::Head {
            let is_unprobed = self.builds[place.within].unprobed.contains(path);
            let members = is_unprobed.then(|| self.members(place)).into_iter().flatten();
            let functions = members.chain((item.kind == Kind::Function && !self.has_probes(place)).then_some(place));
            things.extend(functions.map(|function| Thing::Piece(function, Piece::Body)));
        } else {
            let parent = item.parent.as_ref().and_then(|name| meanings.find(place.within, path, name));
            things.extend(parent.into_iter().chain([place]).map(|it| Thing::Piece(it, Piece::Head)));
        }
        things
    }

    /// The paths of the files that a piece includes. One is `None` if the source does not show it.
    fn included(&self, place: Place, piece: Piece) -> impl Iterator<Item = Option<String>> {
        let (item, folder) = (self.meanings.item(place), folder_of(self.meanings.name(place).0));
        let is_plain =
            move |written: &&String| !written.is_empty() && !written.starts_with('/') && item.kind != Kind::Macro;
        let is_read = move |path: &String| {
            self.builds[place.within].other_files.contains(path) || self.meanings.sources.contains_key(path)
        };
        let paths = item
            .part(piece)
            .included
            .iter()
            .map(move |it| Some(it).filter(is_plain).map(|written| join(folder, written)));
        paths.filter(move |path| path.as_ref().is_none_or(is_read))
    }

    /// The files of a crate that no item is known to be the only one to include.
    fn unclaimed_files(&self, within: usize) -> impl Iterator<Item = &String> {
        let pieces = self
            .meanings
            .items_of(within)
            .flat_map(|it| [Piece::Head, Piece::Body, Piece::Documentation].map(|piece| (it, piece)));
        let claimed: Option<HashSet<String>> = pieces.flat_map(|(place, piece)| self.included(place, piece)).collect();
        let (build, is_flat) = (&self.builds[within], self.meanings.is_flat[within]);
        // A module without probes counts item by item.
        let is_module = move |path: &String| build.unprobed.contains(path) && !is_flat;
        build
            .other_files
            .iter()
            .filter(move |path| claimed.as_ref().is_none_or(|claimed| !claimed.contains(*path) && !is_module(path)))
    }
}
