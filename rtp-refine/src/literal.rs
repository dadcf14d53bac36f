//! A value that source code can spell out.

use std::fmt;

use rtp_trace::calls::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Int(i128),
    /// Always finite.
    Float(f64),
    /// A string, or a character.
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Literal>),
    Tuple(Vec<Literal>),
    Set(Vec<Literal>),
    Map(Vec<(Literal, Literal)>),
    /// The arguments of a constructor, with their keywords. Only an expected value is one, and keeps its class.
    Record(Vec<(Option<String>, Literal)>),
}

impl Literal {
    /// A recorded value, unless part of it is an object, a secret, or cut off.
    pub fn recorded(value: &Value) -> Option<Self> {
        let all = |items: &[Value]| items.iter().map(Self::recorded).collect::<Option<Vec<_>>>();
        Some(match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Int(number) => Self::Int((*number).into()),
            Value::Float(number) if number.is_finite() => Self::Float(*number),
            Value::Str(text) => Self::Text(text.clone()),
            Value::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Value::List(items) => Self::List(all(items)?),
            Value::Tuple(items) => Self::Tuple(all(items)?),
            Value::Set(items) => Self::Set(all(items)?),
            Value::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Self::recorded(key).zip(Self::recorded(value)));
                Self::Map(entries.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Whether it is null, or a string or container with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Text(text) => text.is_empty(),
            Self::Bytes(bytes) => bytes.is_empty(),
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Everything in it that is no container: itself, if it is none.
    pub fn scalars(&self) -> Vec<&Self> {
        match self {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items.iter().flat_map(Self::scalars).collect(),
            Self::Map(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).flat_map(Self::scalars).collect()
            }
            Self::Record(fields) => fields.iter().flat_map(|(_, value)| value.scalars()).collect(),
            _ => vec![self],
        }
    }

    /// Its start, for a note or a comment.
    pub fn brief(&self) -> String {
        const MAX_LENGTH: usize = 48;
        let text = self.to_string();
        if text.chars().count() <= MAX_LENGTH {
            text
        } else {
            text.chars().take(MAX_LENGTH).chain("...".chars()).collect()
        }
    }

    pub fn is_same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }
}

/// For people and models, in no particular language.
impl fmt::Display for Literal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |items: &[Self]| items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(value) => write!(out, "{value:?}"),
            Self::Text(text) => write!(out, "{text:?}"),
            Self::Bytes(bytes) => write!(out, "b\"{}\"", bytes.escape_ascii()),
            Self::List(items) => write!(out, "[{}]", list(items)),
            Self::Tuple(items) => write!(out, "({})", list(items)),
            Self::Set(items) => write!(out, "{{{}}}", list(items)),
            Self::Map(entries) => {
                let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key}: {value}")).collect();
                write!(out, "{{{}}}", entries.join(", "))
            }
            Self::Record(fields) => {
                let field = |(name, value): &(Option<String>, Self)| match name {
                    Some(name) => format!("{name}={value}"),
                    None => value.to_string(),
                };
                write!(out, "({})", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
