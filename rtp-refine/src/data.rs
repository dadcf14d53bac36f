//! The stage of test data: tries values for one literal after another, for all tests side by side.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::Result;
use crate::checker::Verdict;
use crate::job::{Job, Log};
use crate::language::{Language, Span, Test};
use crate::literal::Literal;
use crate::source::{Edit, Parsed};
use crate::version::{Derived, Version};
use crate::words::{count, is_noise};

/// Where a value can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spot {
    Input(usize),
    /// A variable that feeds no call.
    Constant(usize),
}

/// How near a recorded value is to the parameter that needs one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Nearness {
    Parameter,
    Field,
    /// The same parameter, which the generator gave the wrong type.
    OtherType,
    SameName,
    Neighbour,
}

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub value: Literal,
    /// Where it came from, for the user.
    pub source: String,
    pub nearness: Nearness,
    /// Tells apart the recorded calls that values were arguments of.
    pub example: Option<usize>,
}

/// Spots that hold one value, and the values that could replace it in all of them.
#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub spots: Vec<Spot>,
    pub candidates: Vec<Candidate>,
}

/// The search for one test's data.
struct Search<'a> {
    parsed: &'a Parsed,
    index: usize,
    waiting: VecDeque<Offer>,
    /// How many candidates of the first waiting offer have been tried.
    tried: usize,
    first_refusal: Option<String>,
    /// Offers that found no value, with the reason.
    failed: Vec<(Offer, String)>,
    has_regrouped: bool,
    chosen: BTreeMap<Spot, Candidate>,
    result: Option<Derived>,
}

/// Replaces what can be replaced. Each round tries a few candidates for one offer of every test.
pub(crate) fn refine(job: &mut Job<'_>, offers: Vec<(usize, Vec<Offer>)>) -> Result<()> {
    let mut searches: Vec<Search<'_>> =
        offers.into_iter().map(|(test, offers)| Search::new(&job.current, test, offers)).collect();
    let mut uses = HashMap::new();
    loop {
        job.options.cancel.check().map_err(|_| crate::Error::Cancelled)?;
        let mut active: Vec<_> = searches.iter_mut().filter_map(|search| search.advance().then_some(search)).collect();
        if active.is_empty() {
            break;
        }
        let groups: Vec<_> = active.iter_mut().map(|search| search.next_versions(job.language, &mut uses)).collect();
        let verdicts = job.checker.attempt(&groups)?;
        for ((search, verdict), group) in active.into_iter().zip(verdicts).zip(&groups) {
            search.take(verdict, group.len(), &mut job.logs[search.index], &mut uses);
        }
    }
    let codes: Vec<_> = searches.into_iter().filter_map(|search| search.finish(&mut job.logs)).collect();
    job.replace(&codes);
    Ok(())
}

impl<'a> Search<'a> {
    fn new(parsed: &'a Parsed, index: usize, offers: Vec<Offer>) -> Self {
        Self {
            parsed,
            index,
            waiting: offers.into(),
            tried: 0,
            first_refusal: None,
            failed: Vec::new(),
            has_regrouped: false,
            chosen: BTreeMap::new(),
            result: None,
        }
    }

    fn test(&self) -> &'a Test {
        &self.parsed.file.tests[self.index]
    }

    /// The value at a spot, and the span of the literal that spells it.
    fn old(&self, spot: Spot) -> Option<(&'a Literal, &'a Span)> {
        let test = self.test();
        let of = |variable: usize| test.variables[variable].constant.as_ref().map(|it| (&it.value, &it.literal));
        match spot {
            Spot::Constant(variable) => of(variable),
            Spot::Input(input) => {
                let input = &test.inputs[input];
                input.variable.map_or(Some((&input.value, &input.span)), of)
            }
        }
    }

    /// Whether there is an offer to try. At the end, spots of one value that failed apart are tried together,
    /// as a key that is stored and then looked up needs, and those that failed together are tried apart.
    fn advance(&mut self) -> bool {
        if self.waiting.is_empty() && !std::mem::replace(&mut self.has_regrouped, true) {
            let value = |offer: &Offer| self.old(offer.spots[0]).map(|(value, _)| value);
            let mut again = Vec::new();
            for (number, (offer, _)) in self.failed.iter().enumerate() {
                let same: Vec<_> =
                    self.failed.iter().enumerate().filter(|(_, (other, _))| value(other) == value(offer)).collect();
                if same.len() > 1 && same[0].0 == number {
                    let spots = same.iter().flat_map(|(_, (other, _))| other.spots.clone()).collect();
                    again.push(Offer { spots, ..offer.clone() });
                }
                // The recording may have nothing for the call that looks the key up.
                let equal = self.test().inputs.iter().enumerate().filter(|(_, it)| Some(&it.value) == value(offer));
                let spots: Vec<_> = equal.map(|(input, _)| Spot::Input(input)).collect();
                let failed: usize = same.iter().map(|(_, (other, _))| other.spots.len()).sum();
                if same[0].0 == number && spots.len() > failed && matches!(value(offer), Some(Literal::Text(_))) {
                    again.push(Offer { spots, ..offer.clone() });
                }
                let apart = offer.spots.iter().filter(|_| offer.spots.len() > 1);
                again.extend(apart.map(|spot| Offer { spots: vec![*spot], ..offer.clone() }));
            }
            self.waiting = again.into();
        }
        let chosen = &self.chosen;
        self.waiting.retain(|offer| !offer.spots.iter().any(|spot| chosen.contains_key(spot)));
        !self.waiting.is_empty()
    }

    fn next_versions(&mut self, language: &dyn Language, uses: &mut HashMap<String, usize>) -> Vec<Version<'a>> {
        let Some(mut offer) = self.waiting.pop_front() else { return Vec::new() };
        if self.tried == 0 {
            self.order(&mut offer, language, uses);
        }
        // The first value mostly holds. Where it does not, many are cheaper to try at once.
        let batch = offer.candidates.iter().skip(self.tried).take(3 * self.tried + 1);
        let versions = batch.map(|candidate| self.version(language, &offer.spots, &candidate.value)).collect();
        self.waiting.push_front(offer);
        versions
    }

    /// Puts first the values that are near, go with the other arguments, read well and have been used least.
    fn order(&self, offer: &mut Offer, language: &dyn Language, uses: &mut HashMap<String, usize>) {
        let old = |spot: &Spot| self.old(*spot).map(|(value, _)| value);
        let fits = |spot: &Spot, new| {
            self.old(*spot).and_then(|(_, span)| language.literal(new, self.parsed.at(span))).is_some()
        };
        let fitting =
            offer.candidates.iter().filter(|candidate| offer.spots.iter().all(|spot| fits(spot, &candidate.value)));
        // Values that differed should go on differing, and as keys or members of a set they have to.
        let is_taken = |candidate: &Candidate| {
            self.chosen.iter().any(|(spot, other)| other.value == candidate.value && old(spot) != old(&offer.spots[0]))
        };
        let is_element = |spot: &Spot| matches!(spot, Spot::Input(input) if self.test().inputs[*input].nested);
        let has_element = offer.spots.iter().any(is_element);
        offer.candidates = fitting.filter(|candidate| !(has_element && is_taken(candidate))).cloned().collect();
        offer.candidates.sort_by_cached_key(|candidate| {
            let is_alone =
                !self.chosen.values().any(|other| other.example.is_some() && other.example == candidate.example);
            let is_odd = matches!(&candidate.value, Literal::Text(text) if is_noise(text));
            let used = uses.get(&candidate.value.to_string()).copied().unwrap_or(0);
            (candidate.nearness, is_taken(candidate), is_alone, is_odd, used)
        });
        // Counted before it has held, or every test of this round would begin with the same value.
        if let Some(first) = offer.candidates.first() {
            *uses.entry(first.value.to_string()).or_default() += 1;
        }
    }

    /// The test with the chosen values, and `value` at `spots`. A variable's literal changes once all its uses
    /// have: it takes the value of the first, and other values are written where they are used.
    fn version(&self, language: &dyn Language, spots: &[Spot], value: &Literal) -> Version<'a> {
        let mut values: BTreeMap<Spot, &Literal> =
            self.chosen.iter().map(|(spot, chosen)| (*spot, &chosen.value)).collect();
        values.extend(spots.iter().map(|spot| (*spot, value)));
        let inputs = &self.test().inputs;
        let shared = |variable: usize| {
            let uses = (0..inputs.len()).filter(|input| inputs[*input].variable == Some(variable));
            uses.map(|input| values.get(&Spot::Input(input)).copied()).collect::<Option<Vec<_>>>()?.first().copied()
        };
        let (mut edits, mut swaps): (Vec<Edit>, _) = (Vec::new(), Vec::new());
        for (&spot, &new) in &values {
            let Some((old, literal)) = self.old(spot) else { continue };
            let span = match spot {
                Spot::Input(input) if inputs[input].variable.and_then(shared) != Some(new) => &inputs[input].span,
                _ => literal,
            };
            edits.extend(language.literal(new, self.parsed.at(literal)).map(|code| (span.clone(), code)));
            swaps.push((old.clone(), new.clone()));
        }
        let changed: Vec<Span> = edits.iter().map(|(span, _)| span.clone()).collect();
        let mut version = Version::new(self.parsed, self.index, edits, &changed);
        version.swaps = swaps;
        version
    }

    fn take(&mut self, mut verdict: Verdict, tried: usize, log: &mut Log, uses: &mut HashMap<String, usize>) {
        let Some(offer) = self.waiting.pop_front() else { return };
        let first_refusal = self.first_refusal.take().or_else(|| verdict.refusals.remove(&0));
        let start = std::mem::take(&mut self.tried);
        if let Some((index, derived)) = verdict.accepted {
            let candidate = &offer.candidates[start + index];
            *uses.entry(candidate.value.to_string()).or_default() += usize::from(start > 0);
            log.note(format!("{} -> {}: {}", self.brief(&offer), candidate.value.brief(), candidate.source));
            self.chosen.extend(offer.spots.iter().map(|spot| (*spot, candidate.clone())));
            self.result = Some(derived);
        } else if start + tried < offer.candidates.len() {
            self.tried = start + tried;
            self.first_refusal = first_refusal;
            self.waiting.push_front(offer);
        } else if let Some(reason) = first_refusal.filter(|_| !self.has_regrouped) {
            self.failed.push((offer, reason));
        }
    }

    fn brief(&self, offer: &Offer) -> String {
        self.old(offer.spots[0]).map(|(value, _)| value.brief()).unwrap_or_default()
    }

    /// Notes what had to stay, and returns the test's new code.
    fn finish(self, logs: &mut [Log]) -> Option<(usize, String)> {
        let log = &mut logs[self.index];
        for (offer, reason) in &self.failed {
            if !offer.spots.iter().all(|spot| self.chosen.contains_key(spot)) {
                let others = match offer.candidates.len() - 1 {
                    0 => String::new(),
                    others => format!(", and {} held no better", count(others, "other value", "other values")),
                };
                log.refuse(format!(
                    "kept {}: with {} it {reason}{others}",
                    self.brief(offer),
                    offer.candidates[0].value.brief()
                ));
            }
        }
        let Derived { code, expected } = self.result?;
        if expected > 0 {
            log.note(format!("derived {} again", count(expected, "expected value", "expected values")));
        }
        Some((self.index, code))
    }
}
