//! Deals a collection into shards of equal duration.
//!
//! Machines cannot ask each other, so the deal depends only on what they share: the collected tests, and the project's
//! [`Durations`]. It never depends on a machine's own records or ranking, or on the order or spelling of a function's
//! cases, which may differ from one process to the next.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rtp_core::schedule::Keep;
use rtp_core::{Error, Result, Snapshot, TestId};
use rtp_trace::ShardRun;

use crate::order::{self, Costs, DisjointSets};
use crate::{Collection, Durations};

const MOST_SHARDS: usize = 10_000;
/// What any test costs the runner beside its own time, in microseconds.
const OVERHEAD: u64 = 300;

/// One part of a suite that is split over machines, such as `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = Error;

    /// Reads `2/8`: the second of eight.
    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number), Ok(count @ ..=MOST_SHARDS))) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => Err(Error::other(format!(
                "{text:?} is not a shard such as 2/8, counted from 1, of at most {MOST_SHARDS}"
            ))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}

/// Tests that go to one shard together.
#[derive(Default)]
struct Unit<'a> {
    micros: u64,
    /// The names of its [parts](part_of), which are the same on every machine.
    parts: Vec<&'a str>,
    tests: Vec<usize>,
}

/// What a test is dealt as: itself if the durations list it, and else its function.
fn part_of<'a>(id: &'a str, durations: &Durations) -> &'a str {
    if durations.tests.contains_key(id) { id } else { TestId::new(id).without_case().as_str() }
}

impl Shard {
    /// For each test of the collection whether it is this shard's, and a note by which a merge can tell that all
    /// shards dealt alike, and from the same sources.
    pub(crate) fn deal(
        self,
        collection: &Collection,
        durations: &Durations,
        keep: Option<Keep>,
        snapshot: &Snapshot,
    ) -> (Vec<bool>, ShardRun) {
        let mut units = units(collection, durations, keep);
        units.sort_by(|a, b| (b.micros, &a.parts).cmp(&(a.micros, &b.parts)));
        let mut loads: BinaryHeap<_> = (1..=self.count).map(|number| Reverse((0, number))).collect();
        let mut is_ours = vec![false; collection.tests.len()];
        let mut fingerprint = xxhash_rust::xxh3::Xxh3::new();
        snapshot.files().iter().for_each(|file| fingerprint.update(&file.hash().to_le_bytes()));
        // A command may run many small parts, and those must not all begin with the same shard.
        let first = units.first().and_then(|unit| unit.parts.first()).filter(|_| collection.is_part);
        let turn = first.map_or(0, |part| (xxhash_rust::xxh3::xxh3_64(part.as_bytes()) % self.count as u64) as usize);
        // The longest unit that is left goes to the shard that has least.
        for unit in units {
            let Some(Reverse((load, number))) = loads.pop() else { break };
            loads.push(Reverse((load + unit.micros, number)));
            let number = (number - 1 + turn) % self.count + 1;
            unit.tests.iter().for_each(|&test| is_ours[test] = number == self.number);
            unit.parts.iter().for_each(|part| fingerprint.update(format!("{number} {part}\n").as_bytes()));
        }
        let deal = format!("{:08x}", fingerprint.digest() >> 32);
        let (tests, all_tests) = (is_ours.iter().filter(|is_ours| **is_ours).count(), is_ours.len());
        (is_ours, ShardRun { number: self.number, count: self.count, deal, tests, all_tests })
    }
}

/// One note for two deals, in whichever order they came.
pub(crate) fn join(one: ShardRun, other: ShardRun) -> ShardRun {
    let number = |run: &ShardRun| u32::from_str_radix(&run.deal, 16).unwrap_or_default();
    let deal = format!("{:08x}", number(&one).wrapping_add(number(&other)));
    ShardRun { deal, tests: one.tests + other.tests, all_tests: one.all_tests + other.all_tests, ..one }
}

fn units<'a>(collection: &'a Collection, durations: &Durations, keep: Option<Keep>) -> Vec<Unit<'a>> {
    let parts = Vec::from_iter(collection.ids().map(|id| part_of(id, durations)));
    let mut members: HashMap<&str, Vec<usize>> = HashMap::new();
    parts.iter().enumerate().for_each(|(test, part)| members.entry(part).or_default().push(test));
    let mut known = Vec::from_iter(durations.tests.values().copied());
    known.sort_unstable();
    let typical = known.get(known.len() / 2).map_or(0, |&micros| u64::from(micros));
    let micros_of =
        |part: &str| durations.tests.get(part).map_or(typical, |&all| u64::from(all) / members[part].len() as u64);
    let micros = Vec::from_iter(parts.iter().map(|part| micros_of(part) + OVERHEAD));

    let costs = Costs {
        tests: micros.iter().map(|&micros| Some(Duration::from_micros(micros))).collect(),
        fixtures: collection.fixtures.iter().map(|fixture| durations.fixture(&fixture.key)).collect(),
    };
    let all = Vec::from_iter(0..parts.len());
    let mut joined = DisjointSets(order::units(collection, &all, &costs, keep));
    members.values().flat_map(|tests| tests.windows(2)).for_each(|pair| joined.join(pair[0], pair[1]));

    let mut units: BTreeMap<usize, Unit<'_>> = BTreeMap::new();
    for test in all {
        let unit = units.entry(joined.representative(test)).or_default();
        unit.micros += micros[test];
        unit.parts.push(parts[test]);
        unit.tests.push(test);
    }
    for unit in units.values_mut() {
        unit.parts.sort_unstable();
        unit.parts.dedup();
    }
    units.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(ids: &[String], durations: &Durations, count: usize) -> Vec<Vec<String>> {
        let snapshot = rtp_core::Workspace::in_memory().snapshot(&rtp_core::Cancel::new()).unwrap();
        let share = |number| {
            let (is_ours, _) = Shard { number, count }.deal(&Collection::of(ids), durations, None, &snapshot);
            ids.iter().zip(is_ours).filter(|(_, is_ours)| *is_ours).map(|(id, _)| id.clone()).collect::<Vec<_>>()
        };
        (1..=count).map(share).collect()
    }

    #[test]
    fn shards_have_every_test_once_in_whatever_order_they_collect_and_take_equal_time() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let mut ids = Vec::from_iter((0..random.usize(1..400)).map(|n| format!("t.py::f{}[{n}]", random.u8(..60))));
            let mut durations = Durations::default();
            durations.tests.extend(ids.iter().map(|id| (id.clone(), (random.f64() * 14.0).exp() as u32)));
            let count = random.usize(1..10);
            let mut dealt = shares(&ids, &durations, count);

            let time = |id: &String| u64::from(durations.tests[id]) + OVERHEAD;
            let slowest = dealt.iter().map(|share| share.iter().map(time).sum::<u64>()).max().unwrap();
            let (mean, longest) =
                (ids.iter().map(time).sum::<u64>() / count as u64, ids.iter().map(time).max().unwrap());
            assert!(3 * slowest <= 4 * mean.max(longest), "{slowest} {mean} {longest}");

            random.shuffle(&mut ids);
            let mut again = shares(&ids, &durations, count);
            dealt.iter_mut().chain(&mut again).for_each(|share| share.sort());
            assert_eq!(dealt, again);
            let mut all = dealt.concat();
            all.sort();
            ids.sort();
            assert_eq!(all, ids);
        }
    }

    #[test]
    fn cases_whose_ids_differ_between_machines_stay_together() {
        let ids =
            |salt: u8| Vec::from_iter((0..6).flat_map(|n| ["a", "b"].map(|f| format!("t.py::{f}[{}]", n ^ salt))));
        for salt in [8, 21] {
            let dealt = shares(&ids(salt), &Durations::default(), 2);
            assert!(dealt[0].iter().all(|id| id.starts_with("t.py::a[")) && dealt[0].len() == 6, "{dealt:?}");
        }
    }
}
