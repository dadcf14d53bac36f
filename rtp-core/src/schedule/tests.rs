//! Small schedules with known answers, and properties of random ones.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Keep, SavedOrder, Schedule, SharedFixture, Slot};

fn ms(count: u64) -> Option<Duration> {
    Some(Duration::from_millis(count))
}

fn slots(ids: &[&str]) -> Vec<Slot> {
    ids.iter().map(|id| Slot::new(*id).with_duration(ms(10))).collect()
}

fn plan(schedule: &Schedule, ranked: &[usize]) -> Vec<usize> {
    schedule.plan_in_order(ranked.iter().copied())
}

fn plain(slots: Vec<Slot>) -> Schedule {
    Schedule::new(slots, Vec::new()).unwrap()
}

/// Modules of equal size, with one fixture each.
fn modules(count: usize, size: usize, cost: Option<Duration>) -> Schedule {
    let slots = (0..count * size).map(|test| {
        Slot::new(format!("m{}.py::t{test}", test / size)).with_duration(ms(10)).with_fixtures(vec![test / size])
    });
    let fixtures = (0..count).map(|module| SharedFixture::new("db", format!("m{module}.py"), cost));
    Schedule::new(slots.collect(), fixtures.collect()).unwrap()
}

/// The time that an order takes, by playing pytest's rules out.
fn seconds(schedule: &Schedule, order: &[usize]) -> f64 {
    let mut live: Vec<usize> = Vec::new();
    let mut total = Duration::ZERO;
    for slot in order.iter().map(|&index| &schedule.slots[index]) {
        live.retain(|&fixture| schedule.fixtures[fixture].outlives(&slot.id));
        for &fixture in &slot.fixtures {
            if !live.contains(&fixture) {
                live.retain(|&other| schedule.fixtures[other].key != schedule.fixtures[fixture].key);
                live.push(fixture);
                total += schedule.fixtures[fixture].cost.unwrap();
            }
        }
        total += slot.duration.unwrap();
    }
    total.as_secs_f64()
}

#[test]
fn unmentioned_tests_run_last() {
    assert_eq!(plan(&plain(slots(&["a", "b", "c"])), &[2, 7]), [2, 0, 1]);
}

#[test]
fn a_prerequisite_runs_just_before_the_test_that_needs_it() {
    let mut tests = slots(&["a", "b", "c", "d"]);
    tests[3].after = vec![0];
    let schedule = plain(tests);
    assert_eq!(plan(&schedule, &[2, 3, 1, 0]), [2, 0, 3, 1]);
    assert_eq!(plan(&schedule.clone().with_top(Some(3)), &[2, 3, 1, 0]), [2, 0, 3]);
    assert_eq!(plan(&schedule.with_top(Some(2)), &[2, 3, 1, 0]), [2, 1]);
}

#[test]
fn stages_bind_the_order_but_not_the_choice() {
    let mut tests = slots(&["a", "b", "c", "d"]);
    tests[2].barrier = true;
    let schedule = plain(tests);
    assert_eq!(plan(&schedule, &[3, 1, 2, 0]), [1, 0, 3, 2]);
    assert_eq!(plan(&schedule.with_top(Some(2)), &[3, 1, 2, 0]), [1, 3]);
}

#[test]
fn an_urgent_test_survives_the_cut() {
    let mut tests = slots(&["a", "b", "c"]);
    tests[0].urgent = true;
    assert_eq!(plan(&plain(tests).with_top(Some(2)), &[2, 1, 0]), [0, 2]);
}

#[test]
fn kept_groups_move_whole() {
    let schedule = plain(slots(&["[a].py::x", "[a].py::y[p::q]", "b.py::C::x", "b.py::C::y", "b.py::z"]));
    let ranked = [4, 1, 3, 0, 2];
    assert_eq!(plan(&schedule.clone().with_keep(Some(Keep::Module)), &ranked), [2, 3, 4, 0, 1]);
    assert_eq!(plan(&schedule.with_keep(Some(Keep::Class)), &ranked), [4, 1, 2, 3, 0]);
}

#[test]
fn a_budget_passes_over_what_does_not_fit() {
    let mut tests = slots(&["a", "b", "c", "d"]);
    tests[1].duration = ms(500);
    let schedule = plain(tests);
    assert_eq!(plan(&schedule.clone().with_budget(ms(25)), &[3, 1, 0, 2]), [3, 0]);
    assert_eq!(plan(&schedule.with_budget(ms(1)), &[3, 1, 0, 2]), [3]);
}

#[test]
fn a_budget_pays_for_each_fixture_once() {
    let schedule = modules(2, 3, ms(100)).with_budget(ms(150));
    assert_eq!(plan(&schedule, &[4, 0, 1, 2, 3, 5]), [4, 3, 5]);
}

#[test]
fn a_budget_cuts_nothing_on_a_guess() {
    let schedule = plain(vec![Slot::new("a"), Slot::new("b")]).with_budget(ms(1));
    assert_eq!(plan(&schedule, &[1, 0]), [1, 0]);
}

#[test]
fn only_costly_or_untimed_fixtures_hold_a_module_together() {
    let ranked = [5, 0, 4, 1, 3, 2];
    assert_eq!(plan(&modules(2, 3, ms(0)), &ranked), ranked);
    assert_eq!(plan(&modules(2, 3, ms(100)), &ranked), [5, 4, 3, 0, 1, 2]);
    assert_eq!(plan(&modules(2, 3, None), &ranked), [5, 4, 3, 0, 1, 2]);
}

#[test]
fn the_allowance_goes_to_the_top_of_the_ranking() {
    let ranked: Vec<usize> = (0..1000).map(|test| test % 10 * 100 + test / 10).collect();
    assert_eq!(plan(&modules(10, 100, ms(100)), &ranked)[..4], [0, 100, 200, 201]);
}

#[test]
fn the_costlier_of_two_crossed_fixtures_is_built_once() {
    for (browser, db, best) in [(1000, 100, 2.48), (100, 1000, 2.38)] {
        let tests = (0..8).map(|test| {
            let (module, parameter) = (test / 4, test % 2);
            Slot::new(format!("m{module}.py::t{test}")).with_duration(ms(10)).with_fixtures(vec![parameter, 2 + module])
        });
        let fixtures = [("browser", "", browser), ("browser", "", browser), ("db", "m0.py", db), ("db", "m1.py", db)]
            .map(|(key, within, cost)| SharedFixture::new(key, within, ms(cost)));
        let schedule = Schedule::new(tests.collect(), fixtures.into()).unwrap();
        let order = plan(&schedule, &[0, 5, 1, 4, 2, 7, 3, 6]);
        assert!(seconds(&schedule, &order) <= best + 1e-9, "{order:?}");
    }
}

#[test]
fn bad_indices_are_named() {
    let error = |slot| Schedule::new(vec![slot], Vec::new()).unwrap_err().to_string();
    assert_eq!(error(Slot::new("a").with_prerequisites(vec![0])), "a needs test 0, which does not come before it");
    assert_eq!(error(Slot::new("a").with_fixtures(vec![3])), "a uses fixture 3, which was not described");
}

#[test]
fn a_saved_order_replays_and_loses_nothing() {
    let saved = SavedOrder::parse("t.py::gone\r\nt.py::c\r\n\r\nt.py::b[2]\nt.py::b\n\n");
    assert_eq!(SavedOrder::parse(&saved.to_string()), saved);
    let tests = ["t.py::a", "t.py::b[1]", "t.py::b[2]", "t.py::c"];
    assert_eq!(saved.replay(&tests), (vec![3, 2, 1], vec![0]));
}

fn shuffled(count: usize) -> impl Strategy<Value = Vec<usize>> {
    Just((0..count).collect::<Vec<_>>()).prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_full_run_is_at_most_two_percent_longer(ranked in shuffled(200), costs in prop::collection::vec(0..300u64, 10)) {
        let mut schedule = modules(10, 20, None);
        for (fixture, cost) in schedule.fixtures.iter_mut().zip(costs) {
            fixture.cost = ms(cost);
        }
        let order = plan(&schedule, &ranked);
        let file_order: Vec<usize> = (0..200).collect();
        prop_assert_eq!((order[0], order.len()), (ranked[0], 200));
        prop_assert!(seconds(&schedule, &order) <= seconds(&schedule, &file_order) * 1.02 + 1e-9);
    }

    #[test]
    fn every_constraint_holds(
        ranked in shuffled(24),
        edges in prop::collection::vec((1..24usize, 0..24usize), 0..8),
        barriers in prop::collection::vec(0..24usize, 0..3),
        top in prop::option::of(1..30usize),
        keep in prop::option::of(Just(Keep::Module)),
        cost in 0..20u64,
    ) {
        let mut schedule = modules(4, 6, ms(cost)).with_top(top).with_keep(keep);
        for (test, needed) in edges {
            schedule.slots[test].after.push(needed % test);
        }
        for &test in &barriers {
            schedule.slots[test].barrier = true;
        }
        let order = plan(&schedule, &ranked);
        prop_assert!(!order.is_empty() && order.len() <= top.unwrap_or(24));
        prop_assert!(top.is_some() || order.len() == 24);
        for (place, &test) in order.iter().enumerate() {
            let earlier = &order[..place];
            prop_assert!(!earlier.contains(&test));
            prop_assert!(schedule.slots[test].after.iter().all(|needed| earlier.contains(needed)));
            prop_assert!(barriers.iter().all(|&barrier| test >= barrier || earlier.iter().all(|&other| other < barrier)));
            if keep.is_some() && test % 6 > 0 && !barriers.contains(&test) {
                prop_assert_eq!(earlier.last(), Some(&(test - 1)));
            }
        }
    }
}
