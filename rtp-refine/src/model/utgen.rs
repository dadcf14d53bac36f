//! The mode `utgen`: a model rewrites a test's body as free text, which is repaired, compared and then run.

use super::answer;
use super::asking::{Model, TRIES};
use super::codebleu::CodeBleu;
use super::prompt::{self, Task};
use crate::Result;
use crate::chat::Request;
use crate::job::Job;
use crate::language::Span;
use crate::literal::Literal;
use crate::source::{Edit, Parsed, splice};
use crate::tree::{indentation, line_start};
use crate::version::Version;
use crate::{names, values};

/// A described test must be more like the test than this.
const MIN_CODEBLEU: f64 = 0.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Data,
    Description,
}

/// Each try at a description asks for less.
const DESCRIPTIONS: [&str; TRIES] = [
    "Give the variables of this test descriptive names, and add comments that split it into Given, When and Then.",
    "Add comments to this test that split it into Given, When and Then.",
    "Give the variables of this test descriptive names.",
];

pub(super) fn request(job: &Job<'_>, test: usize, stage: Stage, attempt: usize) -> Option<Request> {
    let (is_wanted, wish) = match stage {
        Stage::Data => (
            values::replaceable(job, test)
                .iter()
                .any(|group| !matches!(job.test(test).inputs[group[0]].value, Literal::Bool(_))),
            "Replace the arbitrary strings and numbers in this test with realistic ones.",
        ),
        Stage::Description => (names::wants_comments(job, test), DESCRIPTIONS[attempt]),
    };
    let instruction =
        format!("{wish} Change nothing else, and keep every assertion. Put the whole test between [TEST] and [/TEST].");
    is_wanted.then(|| prompt::request(job, test, Task { instruction, with_examples: true, schema: None, attempt }))
}

/// Asks for each test until an answer holds or the budget is spent.
pub(super) fn rewrite(model: &mut Model<'_>, job: &mut Job<'_>, tests: &[usize], stage: Stage) -> Result<()> {
    let what = if stage == Stage::Data { "data" } else { "variable names" };
    let mut waiting: Vec<(usize, String)> = tests.iter().map(|test| (*test, String::new())).collect();
    let mut tries = vec![0; job.logs.len()];
    while waiting.iter().any(|(test, _)| tries[*test] < TRIES) {
        let mut proposals = Vec::new();
        for (test, reason) in std::mem::take(&mut waiting) {
            // A test's tries follow each other, so that the model has the start of the prompt in its cache.
            let mut outcome = Err(reason);
            while outcome.is_err() && tries[test] < TRIES {
                let Some(request) = request(job, test, stage, tries[test]) else { break };
                tries[test] += 1;
                outcome = model.ask(job, request)?.read(|answer| read(job, test, stage, answer));
            }
            match outcome {
                Ok(parsed) => proposals.push((test, parsed)),
                Err(reason) if tries[test] == TRIES => waiting.push((test, reason)),
                Err(_) => {}
            }
        }
        let version = |(test, parsed): &'_ (usize, Parsed)| {
            if stage == Stage::Data { changed(&job.current, parsed, *test) } else { Vec::new() }
        };
        let groups: Vec<_> =
            proposals.iter().map(|it| vec![Version::new(&it.1, it.0, Vec::new(), &version(it))]).collect();
        let mut codes = Vec::new();
        for ((test, _), verdict) in proposals.iter().zip(job.checker.attempt(&groups)?) {
            waiting
                .extend(verdict.refusals.values().map(|reason| (*test, format!("with the model's code it {reason}"))));
            if let Some((_, derived)) = verdict.accepted {
                let what = if stage == Stage::Data { "data" } else { "description" };
                job.logs[*test].note(format!("{what}: from the model, at try {}", tries[*test]));
                codes.push((*test, derived.code));
            }
        }
        job.replace(&codes);
        waiting.sort();
    }
    for (test, reason) in waiting {
        job.logs[test].refuse(format!("no {what} from the model after {TRIES} tries; at the last, {reason}"));
    }
    Ok(())
}

/// The file with the answer's statements as the test's body, if they may be run.
fn read(job: &Job<'_>, index: usize, stage: Stage, answer: &str) -> Result<Parsed, String> {
    let (text, test) = (&job.current.text, job.test(index));
    let (first, last) = test.statements.first().zip(test.statements.last()).ok_or("the test has no statements")?;
    let indentation = indentation(text, first.span.start).ok_or("the test is written on one line")?;
    let body = answer::body(job.language, answer).ok_or("the answer holds no code that parses")?;
    let lines: Vec<_> =
        body.lines().map(|line| if line.is_empty() { String::new() } else { format!("{indentation}{line}") }).collect();
    // The comments above the first statement go too, since the answer repeats them.
    let mut start = line_start(text, first.span.start);
    let marker = job.language.comment("");
    while start > test.name.end && text[line_start(text, start - 1)..start].trim_start().starts_with(marker.trim_end())
    {
        start = line_start(text, start - 1);
    }
    let code = splice(text, &test.span, &[(start..last.span.end, lines.join("\n"))]);
    let parsed = job
        .current
        .with(job.language, &[(index, &code)])
        .map_err(|reason| format!("with the model's code it {reason}"))?;

    let mut checks = skeletons(&parsed, index);
    let is_kept =
        |check: &String| checks.iter().position(|other| other == check).map(|at| checks.swap_remove(at)).is_some();
    let new = &parsed.file.tests[index];
    if new.assertions < test.assertions
        || new.expectations.len() < test.expectations.len()
        || new.raises != test.raises
        || !skeletons(&job.current, index).iter().all(is_kept)
    {
        return Err("the answer loses an assertion".to_owned());
    }
    let values =
        |parsed: &Parsed| parsed.file.tests[index].inputs.iter().map(|input| input.value.clone()).collect::<Vec<_>>();
    let (old, new) = (values(&job.current), values(&parsed));
    if code == job.current.code(index) || stage == Stage::Data && old == new {
        return Err("the answer changes nothing".to_owned());
    }
    if let Some(reason) = new.iter().filter(|value| !old.contains(value)).find_map(values::reason_to_reject) {
        return Err(format!("as for a value in the answer, {reason}"));
    }
    let likeness = CodeBleu::of(job.language, &answer::dedent(job.current.code(index)), &answer::dedent(&code)).score();
    if stage == Stage::Description && likeness <= MIN_CODEBLEU {
        return Err(format!("the answer's CodeBLEU is {likeness:.2}"));
    }
    Ok(parsed)
}

/// The test's assertions without the names of its variables, its data, and spaces.
fn skeletons(parsed: &Parsed, index: usize) -> Vec<String> {
    let test = &parsed.file.tests[index];
    let is_data = |value: &Literal| !value.is_empty() && !matches!(value, Literal::Bool(_));
    let expected = test.expectations.iter().filter(|it| is_data(&it.value)).map(|it| &it.expected);
    let data: Vec<_> = test.inputs.iter().map(|input| &input.span).chain(expected).collect();
    let skeleton = |statement: &Span| {
        // Numbered in the order of their first use here, so that `a == b` is not `a == a`.
        let first_use = |uses: &[Span]| uses.iter().map(|it| it.start).filter(|start| statement.contains(start)).min();
        let mut variables: Vec<_> =
            test.variables.iter().filter_map(|it| Some((first_use(&it.uses)?, &it.uses))).collect();
        variables.sort_by_key(|(start, _)| *start);
        let named = variables.iter().enumerate().flat_map(|(number, (_, uses))| {
            uses.iter().filter(|span| !data.contains(span)).map(move |span| (span.clone(), format!("_{number}")))
        });
        let blanks: Vec<Edit> = named.chain(data.iter().map(|span| ((*span).clone(), "_".to_owned()))).collect();
        splice(&parsed.text, statement, &blanks).replace(|c: char| c.is_whitespace() || "()".contains(c), "")
    };
    test.statements.iter().filter(|statement| statement.asserts).map(|statement| skeleton(&statement.span)).collect()
}

/// The literals of the new test that the old one did not have in their place.
fn changed(old: &Parsed, new: &Parsed, index: usize) -> Vec<Span> {
    let (old, new) = (&old.file.tests[index], &new.file.tests[index]);
    let is_new =
        |(at, input): &(usize, &crate::language::Input)| old.inputs.get(*at).is_none_or(|old| old.value != input.value);
    let inputs = new.inputs.iter().enumerate().filter(is_new).map(|(_, input)| input);
    let constant = |variable: usize| new.variables[variable].constant.as_ref().map(|constant| constant.literal.clone());
    inputs.flat_map(|input| [Some(input.span.clone()), input.variable.and_then(constant)]).flatten().collect()
}
