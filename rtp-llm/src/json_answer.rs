//! Holds an answer to its JSON schema. The keys and punctuation are written for the model, which fills in the values.

use rtp_core::{Error, Result};
use serde_json::{Map, Value};

use crate::writing::{Verdict, Writing};

const MAX_STRING_LENGTH: usize = 200;
/// Any number of so many characters is exact in 64 bits.
const MAX_NUMBER_LENGTH: usize = 15;

/// `schema` must be an object of strings, integers and numbers. Its required keys are written, in their order.
pub(crate) fn write(writing: &mut Writing<'_>, schema: &Value) -> Result<Value> {
    let unsupported = || Error::other(format!("the schema is not an object of strings and numbers: {schema}"));
    let mut object = Map::new();
    for key in schema["required"].as_array().ok_or_else(unsupported)? {
        let key = key.as_str().ok_or_else(unsupported)?;
        let property = &schema["properties"][key];
        let label = format!("{}\n  {}:", if object.is_empty() { "{" } else { "," }, Value::from(key));
        let before = writing.tokens.len();
        let value = match property["type"].as_str() {
            Some("string") => {
                writing.push(&format!("{label} \""))?;
                let longest = property["maxLength"].as_u64().and_then(|length| usize::try_from(length).ok());
                string(writing, longest.unwrap_or(MAX_STRING_LENGTH).min(MAX_STRING_LENGTH))?
            }
            Some(kind @ ("integer" | "number")) => {
                writing.push(&label)?;
                number(writing, kind == "number")?
            }
            _ => return Err(unsupported()),
        };
        // The model reads on from the value as it was taken.
        writing.tokens.truncate(before);
        writing.push(&format!("{label} {value}"))?;
        object.insert(key.to_owned(), value);
    }
    Ok(Value::Object(object))
}

/// A string ends at its quote. It has no escapes, so that every start of it is a string too.
fn string(writing: &mut Writing<'_>, longest: usize) -> Result<Value> {
    let written = writing.write(longest, |text, is_end| {
        let inside = text.split('"').next().unwrap_or(text);
        match inside.char_indices().nth(longest) {
            _ if inside.contains(|c: char| c.is_control() || c == '\\') => Verdict::Refused,
            Some((end, _)) => Verdict::Finished(end),
            None if is_end || inside.len() < text.len() => Verdict::Finished(inside.len()),
            None => Verdict::Unfinished,
        }
    })?;
    Ok(written.into())
}

fn number(writing: &mut Writing<'_>, has_fraction: bool) -> Result<Value> {
    let parse = |text: &str| {
        let is_plain = text.len() <= MAX_NUMBER_LENGTH && !text.contains(['e', 'E']) && !text.ends_with(' ');
        serde_json::from_str::<serde_json::Number>(text)
            .ok()
            .filter(|number| is_plain && (has_fraction || number.is_i64()))
    };
    let written = writing.write(MAX_NUMBER_LENGTH + 1, |text, is_end| {
        let digits = text.split([',', '}', '\n']).next().unwrap_or(text);
        if is_end || digits.len() < text.len() {
            return if parse(digits).is_some() { Verdict::Finished(digits.len()) } else { Verdict::Refused };
        }
        let can_go_on = !text.starts_with("  ") && (parse(text).is_some() || parse(&format!("{text}1")).is_some());
        if can_go_on { Verdict::Unfinished } else { Verdict::Refused }
    })?;
    // Only the end of the model's window leaves half a number.
    Ok(parse(&written).map_or(0.into(), Value::Number))
}

/// The model is random, so it tries everything that is not JSON.
#[test]
fn any_model_is_held_to_the_schema() {
    let schema = serde_json::json!({
        "required": ["na\"me", "count", "share"],
        "properties": {
            "na\"me": { "type": "string", "maxLength": 9 },
            "count": { "type": "integer" },
            "share": { "type": "number" },
        },
    });
    let (decoder, cancel, mut past) =
        (crate::Decoder::tiny(rtp_core::Device::Cpu), rtp_core::Cancel::new(), Default::default());
    let mut counts = std::collections::BTreeSet::new();
    for seed in 0..20 {
        let mut writing = Writing { decoder: &decoder, past: &mut past, tokens: Vec::new(), seed, cancel: &cancel };
        let answer = write(&mut writing, &schema).unwrap();
        assert!(answer["na\"me"].as_str().unwrap().chars().count() <= 9 && answer["share"].is_number(), "{answer}");
        counts.insert(answer["count"].as_i64().unwrap());
        let read = format!("{}}}", decoder.tokenizer.decode(&writing.tokens));
        assert_eq!(serde_json::from_str::<Value>(&read).unwrap(), answer);
    }
    assert!(counts.len() > 1);
}
