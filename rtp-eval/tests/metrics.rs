//! The metrics against a worked example, and against the areas that define them.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rtp_eval::{Case, Detection, Fault, Kind, Metric, Outcome, measure};

fn case(ms: &[u64], faults: &[Vec<usize>]) -> Case {
    Case::new(Kind::Mutation, "abcd")
        .with_tests(ms.iter().enumerate().map(|(test, &ms)| (format!("t{test}"), Duration::from_millis(ms))))
        .with_faults(faults.iter().map(|failed| Fault::revert(Outcome::Killed, failed.iter().copied())))
}

fn one(ms: &[u64], failed: &[usize], order: &[usize]) -> Detection {
    measure(&case(ms, &[failed.to_vec()]), order, Duration::ZERO).unwrap()[0]
}

fn close(a: f64, b: f64) -> bool {
    (a - b).abs() < 1e-9
}

/// The area under "share of `faults` found" against "share of the cost spent", by trapezoids.
fn area(costs: &[u64], faults: &[Vec<usize>], order: &[usize]) -> f64 {
    let found = |run: usize| {
        let seen = |failed: &&Vec<usize>| failed.iter().any(|test| order[..run].contains(test));
        faults.iter().filter(seen).count() as f64 / faults.len() as f64
    };
    let strips = (0..order.len()).map(|run| costs[order[run]] as f64 * (found(run) + found(run + 1)) / 2.0);
    strips.sum::<f64>() / costs.iter().sum::<u64>() as f64
}

/// Durations, the failing tests of some faults, and an order.
fn study() -> impl Strategy<Value = (Vec<u64>, Vec<Vec<usize>>, Vec<usize>)> {
    (1..30_usize).prop_flat_map(|count| {
        let tests: Vec<usize> = (0..count).collect();
        let faults = prop::collection::vec(prop::sample::subsequence(tests.clone(), 1..=count.min(5)), 1..5);
        (prop::collection::vec(1..500_u64, count), faults, Just(tests).prop_shuffle())
    })
}

#[test]
fn a_worked_example() {
    let case = case(&[10, 20, 30, 40], &[vec![], vec![0, 1]]);
    let detections = measure(&case, &[3, 1, 2, 0], Duration::from_millis(5)).unwrap();
    let [found] = detections[..] else { panic!("a fault that no test detects must not count") };
    assert_eq!((found.rank(), found.test()), (2, 1));
    for (metric, expected) in [
        (Metric::Apfd, 0.625),
        (Metric::Apfdc, 0.5),
        (Metric::MicroApfd, 0.375),
        (Metric::FirstFails, 0.0),
        (Metric::WithinTen, 1.0),
        (Metric::TimeToFailure, 0.065),
    ] {
        assert!(close(found.value(metric), expected), "{metric:?} is {}", found.value(metric));
    }
}

#[test]
fn the_tenth_test_is_within_ten_and_the_eleventh_is_not() {
    let order: Vec<usize> = (0..12).collect();
    let within = |test| one(&[1; 12], &[test], &order).value(Metric::WithinTen);
    assert_eq!((within(9), within(10)), (1.0, 0.0));
}

#[test]
fn an_order_must_hold_each_test_once() {
    for order in [&[0, 1][..], &[0, 1, 1], &[0, 1, 3], &[0, 1, 2, 2]] {
        let error = measure(&case(&[1, 1, 1], &[vec![0]]), order, Duration::ZERO).unwrap_err();
        assert!(error.to_string().contains("each of the 3 tests once"), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_measure_is_the_area_under_its_curve((ms, faults, order) in study()) {
        let detections = measure(&case(&ms, &faults), &order, Duration::ZERO).unwrap();
        let mean = |metric| detections.iter().map(|found| found.value(metric)).sum::<f64>() / faults.len() as f64;
        let equal = vec![1; ms.len()];
        prop_assert!(close(mean(Metric::Apfd), area(&equal, &faults, &order)));
        prop_assert!(close(mean(Metric::Apfdc), area(&ms, &faults, &order)));
        for (found, failed) in detections.iter().zip(&faults) {
            let failures: Vec<_> = failed.iter().map(|&test| vec![test]).collect();
            prop_assert!(close(found.value(Metric::MicroApfd), area(&equal, &failures, &order)));
        }
    }

    #[test]
    fn micro_apfd_never_exceeds_apfd_and_all_lie_inside_the_unit((ms, faults, order) in study()) {
        let found = one(&ms, &faults[0], &order);
        prop_assert!(found.value(Metric::MicroApfd) <= found.value(Metric::Apfd));
        for metric in [Metric::Apfd, Metric::Apfdc, Metric::MicroApfd] {
            prop_assert!(found.value(metric) > 0.0 && found.value(metric) < 1.0);
        }
    }

    #[test]
    fn with_equal_durations_apfdc_is_apfd((_, faults, order) in study(), ms in 0..3_u64) {
        let found = one(&vec![ms; order.len()], &faults[0], &order);
        prop_assert!(close(found.value(Metric::Apfdc), found.value(Metric::Apfd)));
    }

    #[test]
    fn running_the_first_failure_one_place_sooner_helps((ms, faults, mut order) in study()) {
        let before = one(&ms, &faults[0], &order);
        prop_assume!(before.rank() > 1);
        order.swap(before.rank() - 2, before.rank() - 1);
        let after = one(&ms, &faults[0], &order);
        for metric in [Metric::Apfd, Metric::Apfdc, Metric::MicroApfd] {
            prop_assert!(after.value(metric) > before.value(metric));
        }
        prop_assert!(after.value(Metric::TimeToFailure) < before.value(Metric::TimeToFailure));
    }
}
