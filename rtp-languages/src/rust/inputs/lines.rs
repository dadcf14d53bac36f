//! Writes which lines each test ran, as a spool of `rtp-trace`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;

use super::key::Key;
use super::meanings::Place;
use super::run::Run;
use super::source::{Kind, Piece};
use super::things::Thing;
use crate::inputs::results::TestResult;
use crate::inputs::spool::Spool;
use crate::inputs::world::{Fact, Read};

/// A function without probes counts as run if code that ran names it. If `is_for_mutants`, so does all else that a test
/// depends on, and one that may have used code unseen is left out, so that it counts as reaching every mutant.
pub(super) fn spool(
    run: &Run<'_>,
    results: &HashMap<String, TestResult>,
    has_lines: bool,
    is_for_mutants: bool,
) -> String {
    let (meanings, root, mut spool) = (run.things.meanings, &run.things.world.disk.root, Spool::new());
    for (id, test, result) in run.tests.iter().filter_map(|(id, test)| Some((id, test, results.get(id)?))) {
        let (mut items, mut opened, mut untraced) = (BTreeMap::<_, BTreeSet<u32>>::new(), BTreeSet::new(), false);
        let all_of = |place: Place| ((place.file, place.item), meanings.item(place).lines.iter().cloned().flatten());
        for &(place, probe) in &test.probes {
            let (item, all) = all_of(place);
            let lines = items.entry(item).or_default();
            if has_lines { lines.extend(&meanings.item(place).probes[probe].lines) } else { lines.extend(all) }
        }
        for thing in run.graph.behind(test.node) {
            let places = match *thing {
                Thing::Piece(place, Piece::Body) if is_for_mutants || !run.things.has_probes(place) => vec![place],
                Thing::Piece(place, Piece::Head) if is_for_mutants && meanings.item(place).kind != Kind::Function => {
                    vec![place]
                }
                Thing::Whole(within) if is_for_mutants => meanings.items_of(within).collect(),
                Thing::Read(Read::Opened(ref path)) if path.is_file() => {
                    opened
                        .extend(crate::toolchain::relative_to(root, path).filter(|path| !path.starts_with("target/")));
                    continue;
                }
                Thing::Input(Key::World(Fact::Tree)) => {
                    untraced = true;
                    continue;
                }
                _ => continue,
            };
            for (item, lines) in places.into_iter().map(all_of) {
                items.entry(item).or_insert_with(|| lines.collect());
            }
        }
        if is_for_mutants && (untraced || opened.iter().any(|path| path.ends_with(".rs"))) {
            continue;
        }
        let trace = |((file, item), lines): ((usize, usize), BTreeSet<u32>)| {
            let place = Place { within: 0, file, item };
            let (path, first) = (meanings.name(place).0, *meanings.item(place).lines.first()?.start());
            let text =
                || std::fs::read(root.join(path)).ok().and_then(|bytes| rtp_core::decode(&bytes)).unwrap_or_default();
            (!path.starts_with(['/', '.'])).then(|| spool.trace(path, text, first, lines.into_iter().collect()))
        };
        let ran = Vec::from_iter(items.into_iter().filter_map(trace));
        spool.write(&json!({
            "event": "test", "id": id, "outcome": result.verdict, "seconds": result.seconds, "shared_seconds": 0,
            "exact": has_lines, "ran": ran, "opened": opened, "untraced": untraced,
        }));
    }
    spool.into_text()
}
