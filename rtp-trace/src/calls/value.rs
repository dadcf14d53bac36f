//! A recorded value: plain data, never a live object.

use serde::{Deserialize, Serialize};

use super::Language;

/// An argument, a field or a result, as it was when the call was recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Value {
    /// `None` or `null`.
    Null,
    /// A truth value.
    Bool(bool),
    /// A whole number. One that needs more than 64 bits is an [`Object`].
    Int(i64),
    /// A floating-point number, which need not be finite.
    Float(#[serde(with = "float_text")] f64),
    /// Text.
    Str(String),
    /// Bytes.
    Bytes(#[serde(with = "latin_1")] Vec<u8>),
    /// A list or an array.
    List(Vec<Value>),
    /// A tuple.
    Tuple(Vec<Value>),
    /// A set.
    Set(Vec<Value>),
    /// A dictionary or a map.
    Map(Vec<(Value, Value)>),
    /// Anything else.
    Object(Object),
    /// The start of a text or collection that was too large or too deep to keep.
    Cut(Box<Value>),
    /// A secret, which was not kept.
    Redacted,
}

/// An instance of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub(super) class: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) fields: Vec<(String, Value)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
}

impl Object {
    /// The class's name, with its module or package unless it is built in.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// The fields that were kept, in the object's order.
    pub fn fields(&self) -> &[(String, Value)] {
        &self.fields
    }

    /// The usual spelling of a date, a decimal or an enum's member, or an exception's message.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

impl Value {
    /// Whether all of the value was kept and none of it is an object, so that a literal can stand for it.
    pub fn is_literal(&self) -> bool {
        match self {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items.iter().all(Self::is_literal),
            Self::Map(entries) => entries.iter().all(|(key, value)| key.is_literal() && value.is_literal()),
            Self::Object(_) | Self::Cut(_) | Self::Redacted => false,
            _ => true,
        }
    }

    /// One line for people to read, in the manner of `language`. It is not source code.
    pub fn render(&self, language: Language) -> String {
        let spelling = language.spelling();
        let list = |items: &[Self]| items.iter().map(|item| item.render(language)).collect::<Vec<_>>().join(", ");
        match self {
            Self::Null => spelling.null.to_owned(),
            Self::Bool(truth) => spelling.truths[usize::from(*truth)].to_owned(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Str(text) => format!("{text:?}"),
            Self::Bytes(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            Self::List(items) => format!("[{}]", list(items)),
            Self::Tuple(items) => format!("({}{})", list(items), if items.len() == 1 { "," } else { "" }),
            Self::Set(items) if items.is_empty() => spelling.empty_set.to_owned(),
            Self::Set(items) => format!("{{{}}}", list(items)),
            Self::Map(entries) => braced(entries.iter().map(|(key, value)| (key.render(language), value)), language),
            Self::Object(Object { class, fields, text }) => {
                let class = class.rsplit(['.', '$']).next().unwrap_or(class).escape_debug();
                let named = fields.iter().map(|(name, value)| (name.escape_debug().to_string(), value));
                match text {
                    Some(text) => format!("{class}({text:?})"),
                    None if fields.is_empty() => format!("{class}{{...}}"),
                    None => format!("{class}{}", braced(named, language)),
                }
            }
            Self::Cut(start) => format!("{}...", start.render(language)),
            Self::Redacted => "<redacted>".to_owned(),
        }
    }
}

fn braced<'a>(entries: impl Iterator<Item = (String, &'a Value)>, language: Language) -> String {
    let entries: Vec<_> = entries.map(|(key, value)| format!("{key}: {}", value.render(language))).collect();
    format!("{{{}}}", entries.join(", "))
}

/// Floats are stored as text, since JSON has no infinity and its readers may round.
mod float_text {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{number:?}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(Error::custom)
    }
}

/// Bytes are stored one to a character, which keeps the usual ASCII readable.
mod latin_1 {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&bytes.iter().copied().map(char::from).collect::<String>())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        String::deserialize(deserializer)?.chars().map(|letter| u8::try_from(letter).map_err(Error::custom)).collect()
    }
}
