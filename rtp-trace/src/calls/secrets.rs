//! What counts as a secret, and its removal from calls that were not recorded by rtp.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::{Call, Error, Outcome, Value};

const NAMES: &str = "password passwords passwd passphrase pwd secret secrets token apikey api_key access_key \
    private_key signing_key api_keys access_keys private_keys credential credentials auth authorization cookie cookies session_id sessionid csrf \
    card_number credit_card cvv ssn";

/// In the syntax that Rust's and Python's regular expressions share.
const SHAPES: [&str; 7] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[0-9A-Za-z_-]{35}",
    r"(?:^|[^0-9A-Za-z])(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abprs]-|hf_|npm_|pypi-)[0-9A-Za-z_-]{20}",
    r"eyJ[0-9A-Za-z_-]{8,}\.[0-9A-Za-z_-]{8,}\.",
    r"[Bb]earer [0-9A-Za-z._~+/-]{12}|Basic [0-9A-Za-z+/]*[0-9A-Z+/][0-9A-Za-z+/]{7}",
    r"://[^/@: ]*:[^/@ ]+@",
    r#"(?i)(?:password|passwd|secret|token|api[_-]?key|cookie|authorization|sessionid)["']? ?[=:] ?["']?[^ "',;&]"#,
];

/// A shorter secret, such as "admin", would hide every text that happens to contain it.
const SHORTEST_REMEMBERED: usize = 6;

/// The rules by which a value is kept out of a recording: by the name that it stands under, or by its shape.
#[derive(Clone, Debug)]
pub struct Secrets {
    names: Vec<String>,
    shapes: RegexSet,
}

impl Default for Secrets {
    fn default() -> Self {
        static BUILT_IN: LazyLock<Secrets> = LazyLock::new(|| Secrets {
            names: NAMES.split(' ').map(words).collect(),
            shapes: RegexSet::new(SHAPES).expect("the built-in shapes are valid"),
        });
        BUILT_IN.clone()
    }
}

impl Secrets {
    /// The built-in rules, with more `names`, such as `iban`, and more `patterns`, which are regular expressions.
    pub fn new(names: &[String], patterns: &[String]) -> Result<Self, Error> {
        let refuse = |pattern: &str, cause: String| Error::Pattern { pattern: pattern.to_owned(), cause };
        let mut secrets = Self::default();
        for name in names {
            if !name.is_ascii() || !name.contains(char::is_alphabetic) {
                return Err(refuse(name, "a name is made of ASCII words".to_owned()));
            }
            secrets.names.push(words(name));
        }
        for pattern in patterns {
            let shapes = secrets.shapes.patterns().iter().chain([pattern]);
            secrets.shapes = RegexSet::new(shapes).map_err(|error| refuse(pattern, error.to_string()))?;
        }
        Ok(secrets)
    }

    /// Every name, as lower-case words with `_` around each: `_api_key_`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Every pattern.
    pub fn patterns(&self) -> &[String] {
        self.shapes.patterns()
    }

    pub(super) fn has_shape(&self, text: &str) -> bool {
        self.shapes.is_match(text)
    }

    fn has_name(&self, name: &str) -> bool {
        let name = words(name);
        self.names.iter().any(|secret| name.contains(secret))
    }

    /// Redacts by name first, so that those values are then known wherever else they occur.
    pub(super) fn redact(&self, calls: &mut [Call]) {
        let mut known = BTreeSet::new();
        each_value(calls, &mut |label, value| {
            if !matches!(value, Value::Null | Value::Bool(_)) && label.is_some_and(|label| self.has_name(label)) {
                if let Value::Str(text) = std::mem::replace(value, Value::Redacted)
                    && text.len() >= SHORTEST_REMEMBERED
                {
                    known.insert(text);
                }
            } else if let Value::Object(object) = value
                && object.fields.is_empty()
                && self.has_name(object.class.rsplit('.').next().unwrap_or_default())
            {
                object.text = None;
            }
        });
        let is_secret = |text: &str| self.has_shape(text) || known.iter().any(|secret| text.contains(secret));
        each_value(calls, &mut |_, value| match value {
            Value::Str(text) if is_secret(text) => *value = Value::Redacted,
            Value::Object(object) => drop(object.text.take_if(|text| is_secret(text))),
            _ => {}
        });
    }
}

/// `_x_api_key_` for `X-Api-Key`, `xAPIKey` and `X_API_KEY` alike.
fn words(name: &str) -> String {
    static BREAK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("([a-z])([A-Z])|([A-Z])([A-Z][a-z])").expect("a valid pattern"));
    let spaced = BREAK.replace_all(name, "${1}${3} ${2}${4}").to_ascii_lowercase();
    // As in `PGPASSWORD`.
    let spaced = spaced.replace("password", " password");
    let words = spaced.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.fold("_".to_owned(), |all, word| all + word + "_")
}

type Visit<'a> = &'a mut dyn FnMut(Option<&str>, &mut Value);

/// Visits every value with the name that it stands under. A log names no parameters, so the method's name serves.
fn each_value(calls: &mut [Call], visit: Visit<'_>) {
    for call in calls {
        let mut previous = None;
        for argument in &mut call.arguments {
            // As in `setHeader("Authorization", value)`.
            let key = previous.take();
            if let Value::Str(text) = &argument.value {
                previous = Some(text.clone()).filter(|text| !text.contains(' '));
            }
            visit(key.as_deref(), &mut argument.value);
            descend(Some(&call.name), &mut argument.value, visit);
        }
        if let Some(receiver) = &mut call.receiver {
            descend(None, receiver, visit);
        }
        if let Outcome::Returned(result) = &mut call.outcome {
            descend(Some(&call.name), result, visit);
        }
        each_value(&mut call.nested, visit);
    }
}

fn descend(label: Option<&str>, value: &mut Value, visit: Visit<'_>) {
    visit(label, value);
    match value {
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            items.iter_mut().for_each(|item| descend(None, item, visit));
        }
        Value::Map(entries) => {
            for (key, item) in entries {
                descend(if let Value::Str(key) = key { Some(key) } else { None }, item, visit);
                descend(None, key, visit);
            }
        }
        Value::Object(object) => object.fields.iter_mut().for_each(|(name, item)| descend(Some(name), item, visit)),
        Value::Cut(start) => descend(None, start, visit),
        _ => {}
    }
}
