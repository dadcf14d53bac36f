//! Fitting a blend, and deciding whether the fit is a gain.

use rtp_core::{Blend, Query, Random, Scorer, Scores, Weight, Weights};
use rtp_eval::{Evaluation, Fit, HoldOut, Metric, Signals, Subject};

use crate::history::{Given, History, MODULES, namesake};

fn signals(subjects: &[Subject]) -> Signals {
    Signals::collect(subjects, |_| Ok(vec![Box::new(namesake()), Box::new(Random::new(0))]), &|_| {}).unwrap()
}

fn weights(signal: &str, linear: f64) -> Weights {
    let mut weights = Weights::default();
    weights.set(signal, Weight::new(linear, 0.0, 0.0));
    weights
}

fn strength(weights: &Weights, signal: &str) -> f64 {
    weights.get(signal).linear() + weights.get(signal).sqrt()
}

#[test]
fn the_weight_goes_to_the_signal_that_finds_failures() {
    let history = History::new(12);
    let subjects = [history.subject("shop", history.mutants(|number| number))];
    let fit = Fit::new(weights("unused", 7.0));
    let fitted = fit.weights(&signals(&subjects)).unwrap();
    assert!(strength(&fitted, "namesake") > 3.0 && strength(&fitted, "random").abs() < 1.0, "{fitted:?}");
    assert_eq!(strength(&fitted, "unused"), 7.0);
    assert_eq!(fit.weights(&signals(&subjects)).unwrap(), fitted);

    let timid = fit.with_penalty(1000.0).weights(&signals(&subjects)).unwrap();
    assert!((0.0..0.05).contains(&strength(&timid, "namesake")), "{timid:?}");

    let blend =
        || Ok(Blend::new("blend").with(namesake(), fitted.get("namesake")).with(Random::new(0), fitted.get("random")));
    let report = Evaluation::new().with_scorer("blend", blend).run(&subjects).unwrap();
    assert_eq!(report.groups()[0].estimate("blend", Metric::FirstFails).unwrap().value(), 1.0);
}

#[test]
fn being_absent_can_earn_a_weight() {
    let history = History::new(3);
    let unknown_last = || {
        Given("known", |_: &Query<'_>| {
            Ok((1..=MODULES).map(|test| (test < MODULES).then_some(0.0)).collect::<Scores>())
        })
    };
    let subjects = [history.subject("shop", history.mutants(|_| MODULES - 1))];
    let signals = Signals::collect(&subjects, |_| Ok(vec![Box::new(unknown_last())]), &|_| {}).unwrap();
    assert!(Fit::new(Weights::default()).weights(&signals).unwrap().get("known").absent() > 1.0);
}

#[test]
fn a_small_dataset_counts_as_much_as_a_large_one() {
    let history = History::new(9);
    let large = history.subject("large", history.mutants(|number| number));
    let small = history.subject("small", history.mutants(|_| MODULES - 1)[..1].to_vec());
    let signals = Signals::collect(&[large, small], |_| Ok(vec![Box::new(namesake())]), &|_| {}).unwrap();
    let fitted = Fit::new(Weights::default()).with_penalty(0.0).weights(&signals).unwrap();
    // Half of the mass goes to the namesake, against 19 other tests.
    assert!((strength(&fitted, "namesake") - 19_f64.ln()).abs() < 0.01, "{fitted:?}");
}

#[test]
fn tuning_repairs_bad_weights() {
    let history = History::new(12);
    let signals = signals(&[history.subject("shop", history.mutants(|number| number))]);
    let tuning = Fit::new(weights("namesake", -1.0)).tune(&signals, HoldOut::Commits).unwrap();
    assert!(tuning.is_better());
    assert!((tuning.gain().value() - 0.95).abs() < 1e-9, "{:?}", tuning.gain());
    assert_eq!(tuning.report().groups()[0].estimate("refitted", Metric::FirstFails).unwrap().value(), 1.0);
}

#[test]
fn tuning_finds_no_gain_over_perfect_weights() {
    let history = History::new(12);
    let signals = signals(&[history.subject("shop", history.mutants(|number| number))]);
    let tuning = Fit::new(weights("namesake", 1.0)).tune(&signals, HoldOut::Commits).unwrap();
    assert!(tuning.loss_saved().value() > 0.0);
    assert!(!tuning.is_better());
}

#[test]
fn what_is_only_learnt_by_heart_is_no_gain() {
    let history = History::new(12);
    // One signal for each commit, which knows that commit's answer and says nothing of any other.
    let crib = |number: usize| -> Box<dyn Scorer> {
        Box::new(Given(format!("crib{number}").leak(), move |query: &Query<'_>| {
            let is_own = query.change().files()[0].path() == crate::history::module(number);
            if is_own { namesake().score(query) } else { Ok(Scores::zeros(MODULES)) }
        }))
    };
    let reverts = (0..12).map(|number| history.revert(number)).collect();
    let subjects = [history.subject("mutants", history.mutants(|number| number)), history.subject("reverts", reverts)];
    let signals = Signals::collect(&subjects, |_| Ok((0..12).map(crib).collect()), &|_| {}).unwrap();
    let tuning = Fit::new(Weights::default()).tune(&signals, HoldOut::Commits).unwrap();
    assert!(strength(tuning.fitted(), "crib3") > 1.0);
    assert_eq!(tuning.gain().value(), 0.0);
    assert!(!tuning.is_better());
}

#[test]
fn a_project_that_is_held_out_gets_the_weights_of_the_others() {
    let (helped, misled) = (History::new(3), History::new(3));
    let subjects =
        [helped.subject("helped", helped.mutants(|number| number)), misled.subject("misled", misled.mutants(|_| 9))];
    let signals = Signals::collect(&subjects, |_| Ok(vec![Box::new(namesake())]), &|_| {}).unwrap();
    let fit = Fit::new(Weights::default());
    let tuning = fit.tune(&signals, HoldOut::Projects).unwrap();
    // The other project taught it to run the namesake last.
    let apfd = tuning.report().groups()[0].estimate("refitted", Metric::Apfd).unwrap().value();
    assert!((apfd - 0.025).abs() < 1e-9, "{apfd}");
    assert_eq!(Vec::from_iter(tuning.folds().iter().map(|weights| strength(weights, "namesake") > 0.0)), [false, true]);

    let error = fit.tune(&signals, HoldOut::Commits).unwrap_err();
    assert!(error.to_string().starts_with("tuning needs 10 commits"), "{error}");
    assert!(fit.with_penalty(f64::NAN).weights(&signals).is_err());
}
