//! The mode `llm`: a model proposes values, names and comments as JSON, and each is checked alone.

use serde_json::{Map, Value, json};

use super::answer;
use super::asking::Model;
use super::prompt::{Task, request};
use crate::Result;
use crate::chat::Request;
use crate::data::{self, Candidate, Nearness, Offer, Spot};
use crate::job::Job;
use crate::literal::Literal;
use crate::names::{self, SECTIONS};
use crate::values::{reason_to_reject, still_open};
use crate::words::is_noise;

/// A text that has just the length of its schema was almost surely cut off there.
const NAME_LENGTH: usize = 40;
const COMMENT_LENGTH: usize = 80;

pub(super) fn object(properties: impl IntoIterator<Item = (String, Value)>) -> Value {
    // Only `required` keeps the order in which the instruction names the keys.
    let (required, schemas): (Vec<_>, Vec<_>) = properties.into_iter().unzip();
    let properties: Map<String, Value> = required.iter().cloned().zip(schemas).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

pub(super) fn text(longest: usize) -> Value {
    json!({ "type": "string", "maxLength": longest })
}

/// The groups of inputs that JSON can give a value for, each with its key in the answer and its schema.
fn inputs_to_replace(job: &Job<'_>, test: usize) -> Vec<(String, Value, Vec<usize>)> {
    let typed = still_open(job, test).into_iter().filter_map(|group| match &job.test(test).inputs[group[0]].value {
        Literal::Text(recorded) if job.traces.has(recorded) => None,
        Literal::Text(_) => Some((text(80), group)),
        Literal::Int(_) => Some((json!({ "type": "integer" }), group)),
        Literal::Float(_) => Some((json!({ "type": "number" }), group)),
        _ => None,
    });
    typed.enumerate().map(|(number, (schema, group))| (format!("value{}", number + 1), schema, group)).collect()
}

pub(super) fn data_request(job: &Job<'_>, index: usize) -> Option<Request> {
    let (test, inputs) = (job.test(index), inputs_to_replace(job, index));
    let mut instruction = "These values in the test above are arbitrary:\n".to_owned();
    for (key, _, group) in &inputs {
        let input = &test.inputs[group[0]];
        let parameter =
            job.traces.parameter(test, input).map(|words| format!(" as {}", job.language.identifier(&words)));
        let (value, method) = (input.value.brief(), &test.calls[input.call].name);
        instruction += &format!("{key}: {value}, passed to {method}(){}\n", parameter.unwrap_or_default());
    }
    instruction += "Replace each with a realistic value that takes the same path through the code. \
        Answer with one JSON object that has those keys and the new values.";
    let schema = Some(object(inputs.iter().map(|(key, schema, _)| (key.clone(), schema.clone()))));
    (!inputs.is_empty()).then(|| request(job, index, Task { instruction, with_examples: true, schema, attempt: 0 }))
}

/// The object that the model answers with, and the instruction that it had. If there is none, the test's log says why.
fn ask(
    model: &mut Model<'_>,
    job: &mut Job<'_>,
    test: usize,
    request: Option<Request>,
    what: &str,
) -> Result<Option<(Map<String, Value>, String)>> {
    let Some(request) = request else { return Ok(None) };
    let task = request.messages.last().map_or("", |(_, text)| text);
    let instruction = task.rsplit("```").next().unwrap_or(task).to_owned();
    let object = model.ask(job, request)?.read(answer::object);
    let object = object.map_err(|reason| job.logs[test].refuse(format!("no {what} from the model: {reason}")));
    Ok(object.ok().map(|object| (object, instruction)))
}

pub(super) fn refine_data(model: &mut Model<'_>, job: &mut Job<'_>, tests: &[usize]) -> Result<()> {
    let mut all = Vec::new();
    for &test in tests {
        let Some((answer, instruction)) = ask(model, job, test, data_request(job, test), "data")? else { continue };
        let mut offers = Vec::new();
        for (key, _, group) in inputs_to_replace(job, test) {
            let old = &job.test(test).inputs[group[0]].value;
            let value =
                answer.get(&key).and_then(|value| answer::value(value, old)).ok_or("it is missing or of another type");
            let value = value.and_then(|new| {
                let is_no_better = match &new {
                    _ if new == *old => Some("it is the same"),
                    Literal::Text(text) if job.traces.has(text) => None,
                    Literal::Text(text) if is_noise(text) => Some("it is noise too"),
                    Literal::Text(text) if answer::is_echo(text, &instruction) => Some("it repeats the prompt"),
                    _ => None,
                };
                reason_to_reject(&new).or(is_no_better).map_or(Ok(new), Err)
            });
            match value {
                Ok(value) => {
                    let is_recorded = matches!(&value, Literal::Text(text) if job.traces.has(text));
                    let source = if is_recorded { "from the model, and recorded" } else { "from the model" }.to_owned();
                    let candidates = vec![Candidate { value, source, nearness: Nearness::Parameter, example: None }];
                    offers.push(Offer { spots: group.into_iter().map(Spot::Input).collect(), candidates });
                }
                Err(reason) => {
                    let note = format!("refused the model's value for {}: {reason}", old.brief());
                    job.logs[test].refuse(note);
                }
            }
        }
        all.push((test, offers));
    }
    data::refine(job, all)
}

/// The variables that need a name, with their old ones. The rules drop a constant that nothing uses.
fn numbered(job: &Job<'_>, test: usize) -> Vec<(usize, String)> {
    let name = |variable: usize| job.current.at(&job.test(test).variables[variable].uses[0]).to_owned();
    let is_used = |&variable: &usize| {
        let variable = &job.test(test).variables[variable];
        variable.constant.is_none() || variable.uses.len() > 1
    };
    names::numbered(job, test).into_iter().filter(is_used).map(|variable| (variable, name(variable))).collect()
}

/// The sections that the test has and that need a comment, with their keys in the answer.
fn sections(job: &Job<'_>, test: usize) -> Vec<(usize, String)> {
    let is_wanted =
        |section: &usize| names::wants_comments(job, test) && names::comment(job, test, *section, "").is_some();
    (0..SECTIONS.len()).filter(is_wanted).map(|section| (section, SECTIONS[section].to_lowercase())).collect()
}

pub(super) fn description_request(job: &Job<'_>, test: usize) -> Option<Request> {
    let (variables, sections) = (numbered(job, test), sections(job, test));
    let mut instruction = "Describe the test above. Answer with one JSON object that has these keys:\n".to_owned();
    for (_, name) in &variables {
        instruction += &format!("{name}: a new name for this variable that says what it holds\n");
    }
    for (section, key) in &sections {
        let meaning = ["what is set up", "what is done", "what is expected"][*section];
        instruction += &format!("{key}: a few words on {meaning}\n");
    }
    let keys = variables
        .iter()
        .map(|(_, key)| (key.clone(), text(NAME_LENGTH)))
        .chain(sections.iter().map(|(_, key)| (key.clone(), text(COMMENT_LENGTH))));
    let task = Task { instruction, with_examples: true, schema: Some(object(keys)), attempt: 0 };
    (variables.len() + sections.len() > 0).then(|| request(job, test, task))
}

pub(super) fn describe(model: &mut Model<'_>, job: &mut Job<'_>, tests: &[usize]) -> Result<()> {
    let mut all = Vec::new();
    for &test in tests {
        let Some((answer, instruction)) = ask(model, job, test, description_request(job, test), "variable names")?
        else {
            continue;
        };
        let text = |key: &str| answer.get(key).and_then(Value::as_str).unwrap_or("");
        let (mut changes, mut named, mut taken) = (Vec::new(), Vec::new(), names::taken(job, test));
        for (number, old) in numbered(job, test) {
            let reason = match answer::variable_name(job.language, text(&old)) {
                Ok(name) if text(&old).chars().count() == NAME_LENGTH => format!("{name} is cut off"),
                Ok(name) if answer::is_echo(&name, &instruction) => format!("{name} repeats the prompt"),
                Ok(name) if taken.insert(name.clone()) => {
                    let variable = &job.test(test).variables[number];
                    changes.push(names::rename(variable, &name));
                    named.push((variable.uses[0].start, name));
                    continue;
                }
                Ok(name) => format!("{name} is taken"),
                Err(reason) => reason,
            };
            job.logs[test].refuse(format!("refused the model's name for {old}: {reason}"));
        }
        // Once a test has any comment the rules add none, so theirs fill the gaps here.
        let mut by_rules = names::comment_texts(job, test, named);
        let code = job.current.code(test).to_owned();
        let is_useful = |text: &String| {
            !answer::is_echo(text, &instruction) && !answer::has_numbered_name(text) && !code.contains(text.as_str())
        };
        for (section, key) in sections(job, test) {
            let by_model = answer::comment(text(&key), &key).filter(is_useful);
            let by_model = by_model.filter(|_| text(&key).chars().count() != COMMENT_LENGTH);
            if by_model.is_none() {
                job.logs[test].refuse(format!("the model gave no useful {} comment", SECTIONS[section]));
            }
            let comment = by_model.or(by_rules[section].take());
            changes.extend(comment.and_then(|comment| names::comment(job, test, section, &comment)));
        }
        all.push((test, changes));
    }
    job.change(all)
}
