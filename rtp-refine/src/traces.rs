//! The recording, indexed once; the recorded calls that match a call in a test; and the order to prefer them in.

use std::collections::{HashMap, HashSet};

use rtp_trace::calls::{self, Argument, Call, Outcome, Recording, Value};

use crate::focus::focus;
use crate::language::{CallSite, Input, Slot, Test};
use crate::literal::Literal;
use crate::words::{simple_name, words};
use crate::{Mode, Options, Pick};

/// A value that a recorded object held.
pub(crate) struct Field<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub position: usize,
    pub value: &'a Value,
}

#[derive(Default)]
pub(crate) struct Traces<'a> {
    /// By name, and constructors by their class's. Those that were only seen inside another come last.
    calls: HashMap<&'a str, Vec<(&'a Call, bool)>>,
    all: Vec<&'a Call>,
    fields: Vec<Field<'a>>,
    texts: HashSet<&'a str>,
    /// The seed, if examples are picked at random.
    random: Option<u64>,
}

impl<'a> Traces<'a> {
    pub fn new(recording: Option<&'a Recording>, language: &str, options: &Options) -> Self {
        let default = if options.mode == Mode::Utgen { Pick::Random } else { Pick::Fit };
        let random = (options.pick.unwrap_or(default) == Pick::Random).then_some(options.seed);
        let mut traces = Self { random, ..Self::default() };
        let wanted = if language == "java" { calls::Language::Java } else { calls::Language::Python };
        traces.all =
            recording.into_iter().flat_map(Recording::calls).filter(|call| call.language() == wanted).collect();
        let outermost = traces.all.len();
        let mut next = 0;
        while let Some(&call) = traces.all.get(next) {
            let class = call.class().filter(|_| matches!(call.name(), "__init__" | "<init>"));
            let name = class.map_or(call.name(), simple_name);
            traces.calls.entry(name).or_default().push((call, next >= outermost));
            traces.all.extend(call.nested());
            let values = call.arguments().iter().map(Argument::value).chain(call.receiver()).chain(result(call));
            values.for_each(|value| traces.index(value));
            next += 1;
        }
        traces
    }

    fn index(&mut self, value: &'a Value) {
        match value {
            Value::Str(text) => drop(self.texts.insert(text)),
            Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
                items.iter().for_each(|item| self.index(item))
            }
            Value::Map(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| self.index(part))
            }
            Value::Object(object) => {
                for (position, (name, value)) in object.fields().iter().enumerate() {
                    self.fields.push(Field { class: simple_name(object.class()), name, position, value });
                    self.index(value);
                }
            }
            _ => {}
        }
    }

    /// Whether this string occurs anywhere in the recording.
    pub fn has(&self, text: &str) -> bool {
        self.texts.contains(text)
    }

    /// Whether `text` has a character that is no letter, digit or space, and is in no recorded string.
    pub fn has_strange_symbol(&self, text: &str) -> bool {
        let mut symbols = text.chars().filter(|letter| !letter.is_alphanumeric() && *letter != ' ');
        symbols.any(|symbol| !self.texts.iter().any(|recorded| recorded.contains(symbol)))
    }

    pub fn all(&self) -> &[&'a Call] {
        &self.all
    }

    /// The recorded calls of a method with this name: on its class or a relative, else on any.
    fn matches(&self, site: &CallSite) -> Vec<(&'a Call, bool)> {
        let mut found = self.calls.get(site.name.as_str()).cloned().unwrap_or_default();
        let mut prefer = |is_better: &dyn Fn(&Call) -> bool| {
            if found.iter().any(|(call, _)| is_better(call)) {
                found.retain(|(call, _)| is_better(call));
            }
        };
        if let Some(owner) = site.owner.as_deref().map(simple_name) {
            prefer(&|call| {
                let classes = call.ancestors().iter().map(String::as_str).chain(call.class());
                classes.chain([call.module()]).any(|name| simple_name(name) == owner)
            });
        }
        // Java has overloads. Python's records list every parameter, given or not.
        prefer(&|call| call.language() != calls::Language::Java || call.arguments().len() == site.arity);
        found
    }

    /// The matches of one of the test's calls. The first is its example.
    pub fn examples(&self, test: &Test, call: usize) -> Vec<&'a Call> {
        let mut found = self.matches(&test.calls[call]);
        if let Some(seed) = self.random {
            // Seeded by the call too, so that tests differ, and a test's example does not depend on the others.
            fastrand::Rng::with_seed(seed ^ (test.calls[call].span.start as u64).rotate_left(32)).shuffle(&mut found);
            found.sort_by_key(|(_, is_nested)| *is_nested);
        } else {
            found.sort_by_cached_key(|(example, is_nested)| (std::cmp::Reverse(fit(example, test, call)), *is_nested));
        }
        found.into_iter().map(|(example, _)| example).collect()
    }

    /// The recorded fields that an argument would be stored in: by a setter, or by a constructor.
    pub fn fields_storing(&self, site: &CallSite, slot: &Slot) -> Vec<&Field<'a>> {
        let property = setter_property(site);
        let name = match slot {
            Slot::Keyword(keyword) => Some(words(keyword)),
            Slot::Position(_) => property.clone(),
        };
        let plain = name.map(|name| name.concat());
        let is_behind = |field: &&Field<'_>| match (&plain, slot) {
            (Some(plain), _) => {
                (property.is_some() || field.class == site.name)
                    && field
                        .name
                        .bytes()
                        .filter(|byte| *byte != b'_')
                        .map(|byte| byte.to_ascii_lowercase())
                        .eq(plain.bytes())
            }
            (None, slot) => field.class == site.name && *slot == Slot::Position(field.position),
        };
        let mut fields: Vec<_> = self.fields.iter().filter(is_behind).collect();
        let owner = site.owner.as_deref().map(simple_name);
        if fields.iter().any(|field| Some(field.class) == owner) {
            fields.retain(|field| Some(field.class) == owner);
        }
        fields
    }

    /// The recorded calls of the getter that goes with a setter.
    pub fn getters(&self, site: &CallSite) -> Vec<&'a Call> {
        let Some(property) = site.name.strip_prefix("set").filter(|_| setter_property(site).is_some()) else {
            return Vec::new();
        };
        let getter = CallSite { name: format!("get{property}"), arity: 0, ..site.clone() };
        self.matches(&getter).into_iter().map(|(call, _)| call).collect()
    }

    /// The words of the name of the parameter that `input` is for, if anything tells.
    pub fn parameter(&self, test: &Test, input: &Input) -> Option<Vec<String>> {
        let site = &test.calls[input.call];
        let recorded =
            || self.matches(site).iter().find_map(|(call, _)| argument(call, &input.slot)?.name().map(words));
        let field = || self.fields_storing(site, &input.slot).first().map(|field| words(field.name));
        match &input.slot {
            Slot::Keyword(keyword) => Some(words(keyword)),
            Slot::Position(_) => setter_property(site).or_else(recorded).or_else(field),
        }
    }
}

/// The words of `city` for `setCity(x)`.
fn setter_property(site: &CallSite) -> Option<Vec<String>> {
    let words = words(&site.name);
    (site.arity == 1 && words.len() > 1 && words[0] == "set").then(|| words[1..].to_vec())
}

pub(crate) fn argument<'a>(call: &'a Call, slot: &Slot) -> Option<&'a Argument> {
    call.arguments().iter().find(|argument| match slot {
        Slot::Position(position) => argument.position() == Some(*position),
        Slot::Keyword(keyword) => argument.name() == Some(keyword),
    })
}

pub(crate) fn result(call: &Call) -> Option<&Value> {
    if let Outcome::Returned(value) = call.outcome() { Some(value) } else { None }
}

/// How much a recorded call is like the test's: first in whether it raises, then in its arguments. One that
/// only hands an argument back shows least of what the method does.
fn fit(example: &Call, test: &Test, call: usize) -> (bool, usize, bool) {
    let raises = test.raises.is_some() && focus(test).is_some_and(|focus| focus.call == call);
    let likeness = |input: &Input| {
        let recorded = Literal::recorded(argument(example, &input.slot)?.value())?;
        let is_alike = recorded.is_same_kind(&input.value) && recorded.is_empty() == input.value.is_empty();
        Some(2 * usize::from(is_alike) + usize::from(recorded == input.value))
    };
    let inputs = test.inputs.iter().filter(|input| input.call == call && !input.nested);
    let is_idle = example.arguments().iter().any(|argument| Some(argument.value()) == result(example));
    (raises == matches!(example.outcome(), Outcome::Raised(_)), inputs.filter_map(likeness).sum(), !is_idle)
}
