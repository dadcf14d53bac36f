//! Tells a model how a test's methods were really used, in the form of the paper's Listing 5.

use rtp_trace::calls::{Call, Outcome, Value};

use crate::job::Job;
use crate::language::Slot;
use crate::words::{one_line, simple_name};

const MAX_VALUE_LENGTH: usize = 300;
const MAX_METHODS: usize = 12;
const MAX_NESTED_CALLS: usize = 24;
const MAX_FIELD_VALUES: usize = 3;

/// One example for each method of the test that was recorded, or `None` if none was.
pub(super) fn examples(job: &Job<'_>, index: usize) -> Option<String> {
    let test = job.test(index);
    let mut paragraphs = Vec::new();
    for (number, site) in test.calls.iter().enumerate() {
        if test.calls[..number].iter().any(|earlier| (&earlier.name, &earlier.owner) == (&site.name, &site.owner)) {
            continue;
        }
        if let Some(call) = job.traces.examples(test, number).first() {
            paragraphs.push(example(call, &site.name, paragraphs.len() + 1, job.options.depth));
            continue;
        }
        // A setter is often not recorded, while the field behind it is.
        let fields = job.traces.fields_storing(site, &Slot::Position(0));
        let mut values: Vec<String> = Vec::new();
        for value in fields.iter().filter_map(|field| crate::literal::Literal::recorded(field.value)) {
            if values.len() < MAX_FIELD_VALUES && !value.is_empty() && !values.contains(&value.brief()) {
                values.push(value.brief());
            }
        }
        if let Some(field) = fields.first().filter(|_| !values.is_empty()) {
            paragraphs.push(format!(
                "At runtime the field {} behind {}() held: {}",
                field.name,
                site.name,
                values.join(", ")
            ));
        }
    }
    paragraphs.truncate(MAX_METHODS);
    Some(paragraphs.join("\n\n")).filter(|text| !text.is_empty())
}

fn example(call: &Call, name: &str, number: usize, depth: usize) -> String {
    let mut lines = vec![format!("Now follows a runtime example of the {name}() method:")];
    if let Some(receiver @ Value::Object(object)) = call.receiver().filter(|_| !is_constructor(call)) {
        let class = simple_name(object.class());
        let rendered = show(receiver, call);
        let fields = rendered.find('{').map_or(rendered.as_str(), |at| &rendered[at..]);
        let suffix = ["st", "nd", "rd"].get(number - 1).unwrap_or(&"th");
        lines.push(format!("Suppose this {number}{suffix} example object:"));
        lines.push(format!("{class} {} {fields}", class.to_lowercase()));
        lines.push("Example usage on this object:".to_owned());
        lines.push(format!("{}.{}", class.to_lowercase(), usage(call)));
    } else {
        lines.extend(["Example usage:".to_owned(), usage(call)]);
    }
    let mut inner = Vec::new();
    nested(call, depth, "", &mut inner);
    if !inner.is_empty() {
        lines.push(format!(
            "Inside this method {name}(), at least the following nested methods were called during runtime:"
        ));
    }
    lines.extend(inner.into_iter().take(MAX_NESTED_CALLS));
    lines.join("\n")
}

fn nested(call: &Call, depth: usize, indentation: &str, lines: &mut Vec<String>) {
    for inner in call.nested().iter().filter(|_| depth > 0) {
        let receiver = inner.receiver().filter(|_| !is_constructor(inner)).map(|receiver| show(receiver, inner) + ".");
        lines.push(format!("{indentation}{}{}", receiver.unwrap_or_default(), usage(inner)));
        nested(inner, depth - 1, &format!("{indentation}  "), lines);
    }
}

fn is_constructor(call: &Call) -> bool {
    matches!(call.name(), "__init__" | "<init>")
}

fn usage(call: &Call) -> String {
    let arguments = call.arguments().iter().map(|argument| match argument.name() {
        Some(name) => format!("{name}={}", show(argument.value(), call)),
        None => show(argument.value(), call),
    });
    let outcome = match call.outcome() {
        Outcome::Returned(value) if !is_constructor(call) => format!(" //Returned: {}", show(value, call)),
        Outcome::Raised(exception) => format!(" //Raised: {}", show(exception, call)),
        _ => String::new(),
    };
    let name = call.class().filter(|_| is_constructor(call)).map_or(call.name(), simple_name);
    format!("{name}({}){outcome}", arguments.collect::<Vec<_>>().join(", "))
}

fn show(value: &Value, call: &Call) -> String {
    one_line(&value.render(call.language()), MAX_VALUE_LENGTH)
}
