//! Work that one test does and a `static` keeps counts for the other tests of the process that may use that `static`.

use std::collections::HashSet;

use super::meanings::Place;
use super::part::Keeping;
use super::run::Traced;
use super::source::{Kind, Piece};
use super::things::{Thing, Things};
use crate::inputs::graph::Graph;

/// `tests` are those of one process, whose binary is the crate `within`.
pub(super) fn link(things: &Things<'_>, graph: &mut Graph<Thing>, within: usize, tests: &[Traced]) {
    let meanings = things.meanings;
    let keeper = |(node, thing): (usize, &Thing)| match *thing {
        Thing::Piece(place, piece) if meanings.item(place).part(piece).keeping > Keeping::Nothing => {
            meanings.linked(within).any(|it| it == place.within).then_some((node, place, piece))
        }
        _ => None,
    };
    let keepers = Vec::from_iter(graph.things().filter_map(keeper));
    let ran: HashSet<Place> =
        tests.iter().filter(|_| !keepers.is_empty()).flat_map(|test| &test.probes).map(|(place, _)| *place).collect();
    for (&(_, place, piece), leads_there) in
        keepers.iter().zip(graph.leading_to(keepers.iter().map(|it| it.0).collect()))
    {
        let users = Vec::from_iter(tests.iter().filter(|test| leads_there[test.node]));
        if users.len() < 2 {
            continue;
        }
        let keeping = meanings.item(place).part(piece).keeping;
        let mut starts = vec![(place, piece)];
        if keeping == Keeping::Once && piece == Piece::Head {
            let names_it = |other: &&Place| {
                let used = meanings.used_by(**other, Piece::Body).into_iter();
                // It may go by an import, or be named in a macro.
                used.flat_map(|it| meanings.used_by(it, Piece::Head).into_iter().chain([it])).any(|it| it == place)
            };
            starts.extend(ran.iter().filter(names_it).map(|&function| (function, Piece::Body)));
        }
        let work = match called_from(things, starts, &ran).filter(|_| keeping < Keeping::Anything) {
            Some(functions) => graph
                .group(functions.into_iter().map(|it| Thing::Piece(it, Piece::Body)), users.iter().map(|it| it.reads)),
            None => graph.group([], users.iter().map(|test| test.node)),
        };
        users.iter().for_each(|test| graph.link(test.node, work));
    }
}

/// The functions that have run and that these pieces may call. `None` if what they make may be altered later.
fn called_from(things: &Things<'_>, mut waiting: Vec<(Place, Piece)>, ran: &HashSet<Place>) -> Option<Vec<Place>> {
    let (meanings, mut seen) = (things.meanings, HashSet::new());
    while let Some((place, piece)) = waiting.pop() {
        let item = meanings.item(place);
        if !seen.insert((place, piece)) {
            continue;
        } else if item.kind == Kind::Type && item.head.has_cell() {
            return None;
        }
        waiting.extend(meanings.used_by(place, piece).into_iter().map(|other| (other, Piece::Head)));
        let may_have_run =
            |it: &Place| meanings.item(*it).kind == Kind::Function && (ran.contains(it) || !things.has_probes(*it));
        waiting
            .extend(things.members(place).chain([place]).filter(may_have_run).map(|function| (function, Piece::Body)));
    }
    Some(seen.into_iter().filter(|(_, piece)| *piece == Piece::Body).map(|(place, _)| place).collect())
}
