//! Names and Given/When/Then comments without a model, from a test's calls and its outcome.

use std::collections::HashSet;

use crate::focus::{Focus, focus};
use crate::job::{Change, Job};
use crate::language::{Outcome, Span, Test, Variable};
use crate::literal::Literal;
use crate::source::contains;
use crate::tree::{indentation, line_start};
use crate::words::{is_noise, is_numbered, one_line, ordinal, plain_words, words};

pub(crate) const SECTIONS: [&str; 3] = ["Given", "When", "Then"];
const MAX_COMMENT_LENGTH: usize = 90;
const MAX_TEST_NAME_LENGTH: usize = 70;

/// Operators, and the usual methods of any object: what calling one is called, and what its result is.
const SPECIAL: [(&str, &str, &str); 18] = [
    ("__eq__", "equality", "is equal"),
    ("equals", "equality", "is equal"),
    ("__ne__", "inequality", "is different"),
    ("__lt__", "less than", "is less"),
    ("__le__", "at most", "is at most"),
    ("__gt__", "greater than", "is greater"),
    ("__ge__", "at least", "is at least"),
    ("__contains__", "membership", "is member"),
    ("__len__", "length", "length"),
    ("len", "length", "length"),
    ("__str__", "str", "text"),
    ("toString", "to string", "text"),
    ("__repr__", "repr", "representation"),
    ("__hash__", "hash", "hash value"),
    ("hashCode", "hash code", "hash"),
    ("__iter__", "iteration", "iterator"),
    ("next", "next", "next item"),
    ("__getitem__", "indexing", "item"),
];

const VERBS: &str = "add append bump clean convert decode encode escape filter format join load merge parse remove \
    render replace resolve round save sort";

/// The variables that need a name. A parameter's name is not the test's to choose.
pub(crate) fn numbered(job: &Job<'_>, index: usize) -> Vec<usize> {
    let test = job.test(index);
    let body = test.statements.first().map_or(usize::MAX, |first| first.span.start);
    let is_wanted = |variable: &Variable| {
        variable
            .uses
            .first()
            .is_some_and(|first| first.start >= body && is_numbered(job.current.at(first), job.is_generated(index)))
    };
    (0..test.variables.len()).filter(|variable| is_wanted(&test.variables[*variable])).collect()
}

/// The names that a variable of this test cannot be given.
pub(crate) fn taken(job: &Job<'_>, index: usize) -> HashSet<String> {
    let variables = job.test(index).variables.iter().filter_map(|variable| variable.uses.first());
    let own = variables.map(|span| job.current.at(span)).chain(job.language.keywords().iter().copied());
    own.map(str::to_owned).chain(job.current.file.reserved.iter().cloned()).collect()
}

pub(crate) fn rename(variable: &Variable, name: &str) -> Change {
    Change {
        what: format!("the name {name}"),
        edits: variable.uses.iter().map(|span| (span.clone(), name.to_owned())).collect(),
    }
}

/// Whether a test is to get comments: it shows a generator's hand, and has none of ours.
pub(crate) fn wants_comments(job: &Job<'_>, index: usize) -> bool {
    let has = |section: &&str| job.current.code(index).contains(&job.language.comment(section));
    (job.is_generated(index) || !numbered(job, index).is_empty()) && !SECTIONS.iter().any(has)
}

/// Puts the text of one of the [`SECTIONS`] before its first statement, if the test has such a section.
pub(crate) fn comment(job: &Job<'_>, index: usize, section: usize, text: &str) -> Option<Change> {
    let test = job.test(index);
    let when = focus(test)?.statement;
    let then = Some(when + 1).filter(|next| *next < test.statements.len() && test.raises.is_none());
    let statement = [Some(0).filter(|_| when > 0), Some(when), then.or(Some(when))][section]?;
    let start = test.statements[statement].span.start;
    let indentation = indentation(&job.current.text, start)?;
    let at = line_start(&job.current.text, start);
    let gap = if section == 1 && when > 0 && !job.current.text[..at].trim_end_matches(' ').ends_with("\n\n") {
        "\n"
    } else {
        ""
    };
    let comment = job.language.comment(&one_line(&format!("{} {text}", SECTIONS[section]), MAX_COMMENT_LENGTH));
    let what = format!("the {} comment", SECTIONS[section]);
    Some(Change { what, edits: vec![(at..at, format!("{gap}{indentation}{comment}\n"))] })
}

/// New names for the numbered variables, and comments. A numbered constant that nothing uses is dropped.
pub(crate) fn describe(job: &Job<'_>, index: usize) -> Vec<Change> {
    let test = job.test(index);
    let (text, mut taken) = (&job.current.text, taken(job, index));
    let (mut changes, mut bases) = (Vec::new(), Vec::new());
    for number in numbered(job, index) {
        let variable = &test.variables[number];
        let unused = variable.constant.as_ref().filter(|_| variable.uses.len() == 1 && test.statements.len() > 1);
        match unused
            .map(|it| &it.statement)
            .filter(|it| indentation(text, it.start).is_some() && text[it.end..].starts_with('\n'))
        {
            Some(statement) => {
                let edits = vec![(line_start(text, statement.start)..statement.end + 1, String::new())];
                changes.push(Change { what: "dropping an unused literal".to_owned(), edits });
            }
            None => bases.push((number, variable_words(job, test, number))),
        }
    }
    let mut given = Vec::new();
    for (position, (number, base)) in bases.iter().enumerate() {
        let is_shared = bases.iter().filter(|(_, other)| other == base).count() > 1;
        let rank = bases[..position].iter().filter(|(_, other)| other == base).count() + 1;
        let plain = [base.clone(), [&base[..], &["value".to_owned()]].concat()].into_iter().filter(|_| !is_shared);
        let choices = plain.chain((rank..).map(|rank| [ordinal(rank), base.clone()].concat()));
        let name = choices.map(|words| job.language.identifier(&words)).find(|name| taken.insert(name.clone()));
        let (variable, name) = (&test.variables[*number], name.unwrap_or_default());
        changes.push(rename(variable, &name));
        given.push((variable.uses[0].start, name));
    }
    if wants_comments(job, index) {
        let texts = comment_texts(job, index, given).into_iter().enumerate();
        changes.extend(texts.filter_map(|(section, text)| comment(job, index, section, &text?)));
    }
    changes
}

/// The text for each of the [`SECTIONS`]. `named` has the variables' new names, each with where it is first used.
pub(crate) fn comment_texts(job: &Job<'_>, index: usize, mut named: Vec<(usize, String)>) -> [Option<String>; 3] {
    let test = job.test(index);
    let Some(focus) = focus(test) else { return Default::default() };
    named.retain(|(defined, _)| *defined < test.statements[focus.statement].span.start);
    [Some(given_text(test, &focus, &named)), Some(when_text(test, &focus)), then_text(job, index, &focus)]
}

fn variable_words(job: &Job<'_>, test: &Test, number: usize) -> Vec<String> {
    let variable = &test.variables[number];
    let mut inputs = test.inputs.iter().filter(|input| input.variable == Some(number) && !input.nested);
    let parameter = inputs.find_map(|input| job.traces.parameter(test, input)).map(|words| words.join(" "));
    let kind = variable.constant.as_ref().map(|constant| match constant.value {
        Literal::Null => "nothing",
        Literal::Bool(_) => "flag",
        Literal::Int(_) | Literal::Float(_) => "number",
        Literal::Text(_) => "text",
        _ => "data",
    });
    let result = variable.call.map(|call| result_name(&test.calls[call].name));
    let old = plain_words(job.current.at(&variable.uses[0])).join(" ");
    let choices =
        [parameter, result, kind.map(str::to_owned), variable.type_name.clone(), Some(old).filter(|old| old != "var")];
    choices
        .into_iter()
        .flatten()
        .map(|name| plain_words(&name))
        .find(|words| !words.is_empty())
        .unwrap_or_else(|| words("value"))
}

/// What to call the result of a method: `city` for `getCity`, `parsed_date` for `parse_date`.
fn result_name(method: &str) -> String {
    let words = plain_words(method);
    let Some((first, rest)) = words.split_first() else { return "result".to_owned() };
    let is_verb = VERBS.split(' ').any(|verb| verb == first)
        || first.len() > 5 && (first.ends_with("ize") || first.ends_with("ify"));
    if let Some((.., result)) = SPECIAL.iter().find(|(name, ..)| *name == method) {
        (*result).to_owned()
    } else if is_constructor(method) || matches!(first.as_str(), "is" | "has" | "can") {
        method.to_owned()
    } else if matches!(first.as_str(), "get" | "to" | "as" | "make" | "create" | "build") && !rest.is_empty() {
        rest.join(" ")
    } else if is_verb {
        let stem =
            first.strip_suffix('y').map_or_else(|| first.trim_end_matches('e').to_owned(), |stem| format!("{stem}i"));
        format!("{stem}{}ed {}", if first == "format" { "t" } else { "" }, rest.join(" "))
    } else {
        format!("{method} result")
    }
}

fn is_constructor(method: &str) -> bool {
    method.starts_with(char::is_uppercase)
}

fn given_text(test: &Test, focus: &Focus, named: &[(usize, String)]) -> String {
    let earlier = test.calls.iter().filter(|call| call.span.end <= test.statements[focus.statement].span.start);
    let mut things: Vec<String> = Vec::new();
    for call in earlier.filter(|call| !test.statements.iter().any(|it| it.asserts && contains(&it.span, &call.span))) {
        let thing = if is_constructor(&call.name) {
            format!("a new {}", call.name)
        } else {
            format!("a call of {}", call.name)
        };
        if !things.contains(&thing) {
            things.push(thing);
        }
    }
    if things.is_empty() {
        things.extend(named.iter().map(|(_, name)| format!("the {}", words(name).join(" "))));
    }
    match &things[..] {
        [] => "these values".to_owned(),
        [one] => one.clone(),
        [first, second] => format!("{first} and {second}"),
        [first, second, ..] => format!("{first}, {second} and more"),
    }
}

fn arguments<'a>(test: &'a Test, focus: &Focus) -> impl Iterator<Item = &'a Literal> + use<'a> {
    let call = focus.call;
    test.inputs.iter().filter(move |input| input.call == call && !input.nested).map(|input| &input.value)
}

fn when_text(test: &Test, focus: &Focus) -> String {
    let name = &test.calls[focus.call].name;
    if is_constructor(name) { format!("a new {name} is made") } else { format!("{name} is called") }
}

/// The literal that the call's result is expected to equal.
fn expected_result<'a>(test: &'a Test, focus: &Focus) -> Option<&'a Literal> {
    let holder = test.variables.iter().find(|variable| variable.call == Some(focus.call));
    let is_result = |span: &Span| {
        *span == test.calls[focus.call].span || holder.is_some_and(|variable| variable.uses.contains(span))
    };
    test.expectations.iter().find(|expectation| is_result(&expectation.actual)).map(|expectation| &expectation.value)
}

/// The exception that the test expects, and whether it only tolerates it.
fn exception<'a>(job: &'a Job<'_>, index: usize) -> Option<(&'a str, bool)> {
    match &job.checker.baselines[index].alone.outcome {
        Outcome::Expected(cause) if !cause.contains(' ') => Some((cause, true)),
        _ => job.test(index).raises.as_deref().map(|name| (name, false)),
    }
}

fn raises(job: &Job<'_>) -> &'static str {
    if job.language.keywords().contains(&"throws") { "throws" } else { "raises" }
}

fn then_text(job: &Job<'_>, index: usize, focus: &Focus) -> Option<String> {
    let test = job.test(index);
    let result = expected_result(test, focus).and_then(|value| job.language.literal(value, ""));
    let is_checked = test.statements[focus.statement..].iter().any(|statement| statement.asserts);
    match (exception(job, index), result.filter(|code| code.chars().count() <= 48)) {
        (Some((name, true)), _) => Some(format!("it is known to fail with {name}")),
        (Some((name, false)), _) => Some(format!("it {} {name}", raises(job))),
        (None, Some(code)) => Some(format!("it returns {code}")),
        (None, None) if is_checked => Some("the result is as expected".to_owned()),
        (None, None) => {
            (job.checker.baselines[index].alone.outcome == Outcome::Passed).then(|| "nothing is raised".to_owned())
        }
    }
}

/// A value in a few words, if it has any that would help in a name.
fn value_words(job: &Job<'_>, value: &Literal) -> Option<String> {
    Some(match value {
        Literal::Null | Literal::Bool(_) => job.language.literal(value, "").unwrap_or_else(|| value.to_string()),
        _ if value.is_empty() => "empty".to_owned(),
        Literal::Text(text) if text.is_ascii() && !is_noise(text) && !text.contains(|c: char| c.is_ascii_digit()) => {
            Some(words(text)).filter(|words| (1..=3).contains(&words.len()))?.join(" ")
        }
        Literal::Bytes(_) => "bytes".to_owned(),
        _ if value.number()? < 0.0 => "negative number".to_owned(),
        _ if value.number()? == 0.0 => "zero".to_owned(),
        _ => return None,
    })
}

/// A name that is not `taken`: the call and the outcome, and as much more as it takes to be unique.
pub(crate) fn test_name(job: &Job<'_>, index: usize, taken: &HashSet<String>) -> String {
    let test = job.test(index);
    let action = |call: usize| {
        let name = test.calls[call].name.as_str();
        let special = SPECIAL.iter().find(|(special, ..)| *special == name).map(|(_, action, _)| (*action).to_owned());
        special.unwrap_or_else(|| if is_constructor(name) { format!("new {name}") } else { name.to_owned() })
    };
    let focus = focus(test);
    let subject = focus.as_ref().map_or_else(|| "values".to_owned(), |focus| action(focus.call));
    let with = focus.iter().flat_map(|focus| arguments(test, focus)).find_map(|value| value_words(job, value));
    let result = focus.as_ref().and_then(|focus| value_words(job, expected_result(test, focus)?));
    let outcome = match exception(job, index) {
        Some((name, tolerated)) => format!("{} {name}", if tolerated { "fails with" } else { raises(job) }),
        None => result.map(|result| format!("returns {result}")).unwrap_or_default(),
    };
    let is_step =
        |call: &usize| !test.statements.iter().any(|it| it.asserts && contains(&it.span, &test.calls[*call].span));
    let earlier =
        (0..focus.map_or(0, |focus| focus.call)).rev().filter(is_step).map(action).filter(|other| *other != subject);

    let details = [String::new()].into_iter().chain(with.map(|with| format!("with {with}")));
    let details = details.chain(earlier.map(|other| format!("after {other}")));
    let name = |words: &[String]| job.language.identifier(words);
    let short = details.map(|detail| name(&plain_words(&format!("test {subject} {detail} {outcome}"))));
    let base = plain_words(&format!("test {subject} {outcome}"));
    let counted = (2..).map(|rank| name(&[base.clone(), ordinal(rank), words("case")].concat()));
    let mut names = short
        .enumerate()
        .filter(|(at, name)| *at == 0 || name.len() <= MAX_TEST_NAME_LENGTH)
        .map(|(_, name)| name)
        .chain(counted);
    names.find(|name| !taken.contains(name)).unwrap_or_default()
}
