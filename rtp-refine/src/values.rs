//! Which literals of a test are worth replacing, and which recorded values could take their place.

use std::collections::HashSet;
use std::path::{Component, Path};

use rtp_trace::calls::{Call, Value};

use crate::data::{Candidate, Nearness, Offer, Spot};
use crate::job::Job;
use crate::language::{Input, Slot};
use crate::literal::Literal;
use crate::traces::{argument, result};
use crate::words::{is_noise, words};

/// How many values are tried for one literal.
const MAX_VALUES_TRIED: usize = 100;
const MAX_VALUE_LENGTH: usize = 120;

/// The inputs of a test that may change, grouped where they have one value and feed one parameter.
pub(crate) fn replaceable(job: &Job<'_>, index: usize) -> Vec<Vec<usize>> {
    let test = job.test(index);
    let limits = &job.checker.baselines[index].alone.limits;
    // A person may well mean "1.0-rc1" or "{{x}}", so in their tests the look of a string is not enough.
    let is_replaceable = |input: &Input| match &input.value {
        value if value.is_empty() || is_boundary(value, limits) => false,
        Literal::Text(text) => job.is_generated(index) || is_noise(text) && job.traces.has_strange_symbol(text),
        _ => job.is_generated(index),
    };
    let mut groups: Vec<(_, Vec<usize>)> = Vec::new();
    for (number, input) in test.inputs.iter().enumerate().filter(|(_, input)| is_replaceable(input)) {
        let unnamed = || vec![test.calls[input.call].name.clone(), format!("{:?}", input.slot)];
        // Only a run can tell that equal values are unrelated, and not a key that is stored and looked up.
        let parameter = || (input.nested, job.traces.parameter(test, input).unwrap_or_else(unnamed));
        let key = (&input.value, job.checker.is_verified().then(parameter));
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, group)) => group.push(number),
            None => groups.push((key, vec![number])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// Those of the [`replaceable`] inputs that are as they were generated, or that look like noise.
pub(crate) fn still_open(job: &Job<'_>, index: usize) -> Vec<Vec<usize>> {
    let is_open = |group: &Vec<usize>| {
        let value = &job.test(index).inputs[group[0]].value;
        job.original.file.tests[index].inputs.iter().any(|input| input.value == *value)
            || matches!(value, Literal::Text(text) if is_noise(text) && !job.traces.has(text))
    };
    replaceable(job, index).into_iter().filter(is_open).collect()
}

/// 0, 1 and -1, the ends of the usual integer types, and anything at or beside a number in the covered code.
fn is_boundary(value: &Literal, limits: &[f64]) -> bool {
    let ends = [0, 7, 8, 15, 16, 31, 32, 63, 64].map(|bits| if bits == 0 { 0.0 } else { 2_f64.powi(bits) });
    value.number().is_some_and(|number| {
        ends.iter().any(|end| (number.abs() - end).abs() <= 1.0)
            || limits.iter().any(|limit| (number - limit).abs() <= 1.0)
    })
}

/// Whether `text` is a path out of the scratch copy, or holds one as a URL or a command line may.
///
/// A trial would hand it to the code under test, which may well write or delete it.
fn names_outside_path(text: &str) -> bool {
    let is_outside = |text: &str| {
        let path = Path::new(text);
        let is_real =
            path.exists() || path.ancestors().skip(1).any(|folder| folder.parent().is_some() && folder.exists());
        path.is_absolute() && is_real
            || text.starts_with("~/")
            || path.components().any(|part| part == Component::ParentDir)
    };
    let parts = text.split(|letter: char| letter.is_whitespace() || ":=,;?'\"()<>".contains(letter));
    // A lone slash or two dots among words are punctuation.
    text.starts_with('~') || is_outside(text) || parts.filter(|part| part.len() > 2).any(is_outside)
}

/// Why a value cannot be test data, if so.
pub(crate) fn reason_to_reject(value: &Literal) -> Option<&'static str> {
    let leads_out = |scalar: &Literal| match scalar {
        Literal::Text(text) => names_outside_path(text),
        Literal::Bytes(bytes) => names_outside_path(&String::from_utf8_lossy(bytes)),
        _ => false,
    };
    if value.is_empty() {
        Some("it is empty")
    } else if value.to_string().chars().count() > MAX_VALUE_LENGTH {
        Some("it is too long")
    } else if value.scalars().into_iter().any(leads_out) {
        Some("it is a path outside the project")
    } else {
        None
    }
}

/// The recorded values for each literal of a test that has any, and is not one of them already.
/// A value that a model has put there stays, unless it looks like noise too.
pub(crate) fn offers(job: &Job<'_>, index: usize) -> Vec<Offer> {
    let test = job.test(index);
    let offer = |group: Vec<usize>| {
        let mut each = group.iter().map(|input| for_input(job, index, &test.inputs[*input]));
        let candidates = each.find(|candidates| !candidates.is_empty()).unwrap_or_default();
        Offer { spots: group.into_iter().map(Spot::Input).collect(), candidates }
    };
    let mut offers: Vec<Offer> = still_open(job, index).into_iter().map(offer).collect();

    // Pynguin leaves strings that are only compared with themselves, and the assertion has to stay.
    for (number, variable) in test.variables.iter().enumerate() {
        if let Some(old @ Literal::Text(text)) = variable.constant.as_ref().map(|constant| &constant.value)
            && job.is_generated(index)
            && job.checker.is_verified()
            && !(text.is_empty() || job.traces.has(text) || variable.uses.len() == 1)
            && test.inputs.iter().all(|input| input.variable != Some(number))
        {
            let mut found = Candidates::new(old);
            found.neighbours(
                job,
                &(0..test.calls.len()).flat_map(|call| job.traces.examples(test, call)).collect::<Vec<_>>(),
            );
            offers.push(Offer { spots: vec![Spot::Constant(number)], candidates: found.candidates });
        }
    }
    offers.retain(|offer| !offer.candidates.is_empty());
    offers
}

fn for_input(job: &Job<'_>, index: usize, input: &Input) -> Vec<Candidate> {
    let test = job.test(index);
    let site = &test.calls[input.call];
    let examples = job.traces.examples(test, input.call);
    let mut found = Candidates { nested: input.nested, ..Candidates::new(&input.value) };
    for &call in &examples {
        if let Some(argument) = argument(call, &input.slot) {
            found.add(argument.value(), Nearness::Parameter, Some(call), || source(call, argument.name(), &input.slot));
        }
    }
    for field in job.traces.fields_storing(site, &input.slot) {
        found.add(field.value, Nearness::Field, None, || format!("field {} of {}", field.name, field.class));
    }
    for call in job.traces.getters(site) {
        let source = || format!("result of {}", call.qualified_name());
        if let Some(value) = result(call) {
            found.add(value, Nearness::Field, None, source);
        }
    }
    if found.is_recorded {
        return Vec::new();
    }
    // The rest are guesses, which need a guard.
    if !job.checker.is_verified() {
        found.candidates.retain(|candidate| candidate.nearness <= Nearness::Field);
    } else if matches!(input.value, Literal::Text(_)) {
        let name = job.traces.parameter(test, input);
        for &call in job.traces.all() {
            for argument in
                call.arguments().iter().filter(|argument| name.is_some() && argument.name().map(words) == name)
            {
                found.add(argument.value(), Nearness::SameName, None, || source(call, argument.name(), &input.slot));
            }
        }
        found.neighbours(job, &examples);
    }
    found.candidates.sort_by_key(|candidate| candidate.nearness);
    // Some room is left for the guesses, however many values the parameter has.
    let near = found.candidates.partition_point(|candidate| candidate.nearness <= Nearness::OtherType);
    found.candidates.drain(near.min(MAX_VALUES_TRIED * 4 / 5)..near);
    found.candidates.truncate(MAX_VALUES_TRIED);
    found.candidates
}

fn source(call: &Call, name: Option<&str>, slot: &Slot) -> String {
    let owner = if call.class().is_some() { String::new() } else { format!("{}.", call.module()) };
    match (name, slot) {
        (None, Slot::Position(position)) => format!("argument {} of {owner}{}", position + 1, call.qualified_name()),
        _ => format!("argument {} of {owner}{}", name.unwrap_or("list"), call.qualified_name()),
    }
}

/// The distinct candidates for one literal.
struct Candidates<'a> {
    old: &'a Literal,
    /// Whether elements are wanted, and not whole arguments.
    nested: bool,
    /// Whether the old value was itself recorded there.
    is_recorded: bool,
    seen: HashSet<String>,
    candidates: Vec<Candidate>,
}

impl<'a> Candidates<'a> {
    fn new(old: &'a Literal) -> Self {
        Self { old, nested: false, is_recorded: false, seen: HashSet::new(), candidates: Vec::new() }
    }

    fn add(&mut self, value: &Value, nearness: Nearness, example: Option<&Call>, source: impl Fn() -> String) {
        let Some(whole) = Literal::recorded(value) else { return };
        for value in if self.nested { whole.scalars() } else { vec![&whole] } {
            self.is_recorded |= value == self.old && nearness <= Nearness::Field;
            let nearness = match (self.old, value) {
                // A flag stays, but where the generator passed one for a number.
                (Literal::Bool(flag), Literal::Int(number)) if i128::from(*flag) == *number => Nearness::OtherType,
                (Literal::Bool(_), _) => continue,
                _ if value.is_same_kind(self.old) => nearness,
                _ if nearness == Nearness::Parameter && !self.nested => Nearness::OtherType,
                _ => continue,
            };
            if value != self.old && self.seen.insert(value.to_string()) && reason_to_reject(value).is_none() {
                let example = example.map(|call| std::ptr::from_ref(call).addr());
                self.candidates.push(Candidate { value: value.clone(), source: source(), nearness, example });
            }
        }
    }

    /// The arguments of these calls, and then of others in their modules.
    fn neighbours(&mut self, job: &Job<'_>, calls: &[&Call]) {
        let modules: HashSet<&str> = calls.iter().map(|call| call.module()).collect();
        let others = job.traces.all().iter().filter(|call| modules.contains(call.module()));
        let enough = self.candidates.len() + MAX_VALUES_TRIED;
        for call in calls.iter().chain(others) {
            for (position, argument) in call.arguments().iter().enumerate() {
                let slot = Slot::Position(argument.position().unwrap_or(position));
                self.add(argument.value(), Nearness::Neighbour, None, || source(call, argument.name(), &slot));
            }
            if self.candidates.len() >= enough {
                break;
            }
        }
    }
}

#[test]
#[cfg(unix)]
fn a_path_outside_is_refused_in_any_wrapping() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db").display().to_string();
    let texts =
        [format!("sqlite:///{path}"), format!("rm {path}"), format!("--out={path}"), "~".into(), "cp ../x y".into()];
    for value in texts.map(Literal::Text).into_iter().chain([Literal::Bytes(path.into())]) {
        assert_eq!(reason_to_reject(&value), Some("it is a path outside the project"), "{value}");
    }
    for text in ["https://shop.example/orders/7", "/orders/7", "6 / 3", "sqlite:///local.db", "1 .. 5"] {
        assert_eq!(reason_to_reject(&Literal::Text(text.into())), None, "{text}");
    }
}
