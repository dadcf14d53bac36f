//! The trait serves the kinds of scorer that it must, and the combinators do what they say.

use std::sync::Mutex;
use std::time::Duration;

use rtp_core::{
    Blend, Cancel, Candidate, Change, Error, FileOrder, Prepare, Query, Random, Ranking, Rerank, Result, Scorer,
    Scores, Spread, Weight,
};

const PROJECT: &str = "
#- shop.py
def checkout(): return tax()
def tax(): return 7
#- t_test.py
def test_a(): pass
def test_b(): checkout()
def test_c(currency): pass";

const IDS: [&str; 4] = ["test_a", "test_b", "test_c[usd]", "test_c[eur]"];

fn change() -> Change {
    let after = "def checkout(): return tax()\ndef tax(): return 7\n";
    Change::from_texts([("shop.py", Some(&*after.replace('7', "eur")), Some(after))])
}

fn rank_for(change: &Change, mut scorer: impl Scorer) -> Result<Ranking> {
    let snapshot = crate::snapshot(PROJECT);
    scorer.prepare(&Prepare::new(&snapshot))?;
    let candidates = snapshot.candidates_for(IDS.map(|name| format!("t_test.py::{name}")));
    Ranking::new(&scorer, &Query::new(&snapshot, change, &candidates).with_reasons())
}

fn order(scorer: impl Scorer) -> Vec<&'static str> {
    rank_for(&change(), scorer).unwrap().entries().iter().map(|entry| IDS[entry.index()]).collect()
}

struct With<F>(F);

impl<F: Fn(&Query<'_>) -> Result<Scores> + Send + Sync> Scorer for With<F> {
    fn name(&self) -> &str {
        "custom"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        (self.0)(query)
    }
}

fn fixed(values: [f64; 4]) -> impl Scorer {
    With(move |_: &Query<'_>| Ok(values.into_iter().collect()))
}

/// Learns from the sources that are not tests which functions call which.
#[derive(Default)]
struct Callers(Vec<(String, String)>);

impl Scorer for Callers {
    fn name(&self) -> &str {
        "callers"
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let snapshot = project.snapshot();
        for file in snapshot.files().iter().filter(|file| !snapshot.is_test_code(file.path())) {
            for callee in file.definitions() {
                self.0.extend(
                    file.references(callee.name()).map(|found| (found.user().name().into(), callee.name().into())),
                );
            }
        }
        Ok(())
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let changed = query.change().chunks()[0].definitions()[0].name();
        let reaches = |source: &str| self.0.iter().any(|(caller, callee)| callee == changed && source.contains(caller));
        Ok(query.candidates().iter().map(|candidate| Some(f64::from(reaches(candidate.test()?.source())))).collect())
    }
}

#[test]
fn a_scorer_can_read_sources_that_are_not_tests() {
    assert_eq!(order(Box::new(Callers::default()) as Box<dyn Scorer>)[0], "test_b");
}

#[test]
fn a_scorer_can_tell_parametrized_cases_apart() {
    let by_case = With(|query: &Query<'_>| {
        let matches = |candidate: &Candidate| {
            candidate.parameters().is_some_and(|case| query.change().chunks()[0].removed().contains(case))
        };
        Ok(query.candidates().iter().map(|candidate| f64::from(matches(candidate))).collect())
    });
    assert_eq!(order(by_case), ["test_c[eur]", "test_a", "test_b", "test_c[usd]"]);
}

#[test]
fn a_scorer_can_abstain_and_unknown_goes_before_irrelevant() {
    assert_eq!(order(fixed([0.0, 0.0, f64::NAN, 5.0])), ["test_c[eur]", "test_c[usd]", "test_a", "test_b"]);
    assert_eq!(order(fixed([f64::INFINITY, 1.0, 2.0, 3.0])), ["test_c[eur]", "test_c[usd]", "test_a", "test_b"]);
    assert_eq!(order(fixed([f64::NAN; 4])), IDS);
}

#[test]
fn a_reranker_sees_only_the_top() {
    let seen = Mutex::new(Vec::new());
    let costly = With(|query: &Query<'_>| {
        seen.lock().unwrap().extend(query.candidates().iter().map(|candidate| candidate.id().to_owned()));
        Ok([-9.0, -1.0].into_iter().collect())
    });
    assert_eq!(
        order(Rerank::new(fixed([1.0, 4.0, 2.0, 3.0]), costly, 2)),
        ["test_c[eur]", "test_b", "test_c[usd]", "test_a"]
    );
    assert_eq!(*seen.lock().unwrap(), ["t_test.py::test_b", "t_test.py::test_c[eur]"]);
}

#[test]
fn a_blend_scales_weighs_and_orders_reasons() {
    let explained = |values: [f64; 4], reason: &'static str| {
        With(move |_: &Query<'_>| {
            let mut scores: Scores = values.into_iter().collect();
            scores.explain(0, reason);
            Ok(scores)
        })
    };
    let blend = Blend::new("both")
        .with(explained([25.0, 100.0, 0.0, f64::NAN], "weak"), Weight::new(1.0, 2.0, 0.5))
        .with(explained([-1.0, -3.0, -3.0, -2.0], "strong"), Weight::new(4.0, 0.0, 0.0));
    let ranking = rank_for(&change(), blend).unwrap();
    let scores: Vec<_> = ranking.entries().iter().map(|entry| (entry.index(), entry.score().unwrap())).collect();
    assert_eq!(scores, [(0, 5.25), (1, 3.0), (3, 2.5), (2, 0.0)]);
    assert_eq!(ranking.entries()[0].reasons(), ["strong", "weak"]);
}

#[test]
fn spreading_keeps_cases_of_one_test_from_filling_the_top() {
    assert_eq!(order(Spread::new(fixed([0.0, 4.9, 5.0, 5.0]))), ["test_c[usd]", "test_b", "test_c[eur]", "test_a"]);
}

#[test]
fn spreading_puts_the_cheaper_of_equals_first() {
    let timed = With(|_: &Query<'_>| {
        let mut scores: Scores = [9.0, 9.0, 0.0, 0.0].into_iter().collect();
        [900, 3, 1, 1].into_iter().enumerate().for_each(|(at, ms)| scores.set_duration(at, Duration::from_millis(ms)));
        Ok(scores)
    });
    assert_eq!(order(Spread::new(timed))[..2], ["test_b", "test_a"]);
}

#[test]
fn baselines_are_repeatable() {
    assert_eq!(order(FileOrder::new()), IDS);
    assert_eq!(order(Random::new(1)), order(Random::new(1)));
    assert!((2..8).any(|seed| order(Random::new(seed)) != order(Random::new(1))));
}

#[test]
fn an_empty_change_keeps_the_order() {
    let ranking = rank_for(&Change::default(), fixed([1.0, 2.0, 3.0, 4.0])).unwrap();
    assert!(ranking.entries().iter().map(|entry| entry.index()).eq(0..4));
}

#[test]
fn a_scorers_mistakes_and_errors_come_back_as_errors() {
    let short = rank_for(&change(), With(|_: &Query<'_>| Ok(Scores::zeros(1)))).unwrap_err();
    assert_eq!(short.to_string(), "scorer `custom` returned 1 scores for 4 candidates");
    let own = rank_for(&change(), With(|_: &Query<'_>| Err(Error::other(std::fmt::Error)))).unwrap_err();
    assert!(matches!(own, Error::Other(cause) if cause.is::<std::fmt::Error>()));

    let (snapshot, cancel) = (crate::snapshot(PROJECT), Cancel::new());
    cancel.cancel();
    let cancelled = Ranking::new(&FileOrder::new(), &Query::new(&snapshot, &change(), &[]).with_cancel(&cancel));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}
