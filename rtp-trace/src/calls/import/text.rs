//! Turns the text of one Java value into a plain value, within the limits on size.

use crate::calls::{Object, Secrets, Value};

/// As in the Python recorder.
pub(super) const ITEMS: usize = 16;
const CHARACTERS: usize = 256;

/// A number, truth value or character, boxed or not.
pub(super) fn primitive(class: &str, text: &str) -> Option<Value> {
    match class.strip_prefix("java.lang.").unwrap_or(class).to_ascii_lowercase().as_str() {
        "byte" | "short" | "int" | "integer" | "long" => text.parse().ok().map(Value::Int),
        "float" | "double" => text.parse().ok().map(Value::Float),
        "boolean" => text.parse().ok().map(Value::Bool),
        "char" | "character" => (text.chars().count() == 1).then(|| Value::Str(text.to_owned())),
        _ => None,
    }
}

/// The shape of a secret is looked for before the text is cut, which could spoil it.
pub(super) fn string(text: &str, secrets: &Secrets) -> Value {
    match text.char_indices().nth(CHARACTERS) {
        None => Value::Str(text.to_owned()),
        Some(_) if secrets.has_shape(text) => Value::Redacted,
        Some((end, _)) => Value::Cut(Box::new(Value::Str(text[..end].to_owned()))),
    }
}

/// An object of which only the `toString()` is known. The default one, `Class@hash`, says nothing.
pub(super) fn opaque(class: &str, text: &str, secrets: &Secrets) -> Value {
    let by_default = text.rsplit_once('@').is_some_and(|(_, hash)| u32::from_str_radix(hash, 16).is_ok());
    let useful = !by_default && !text.is_empty() && !secrets.has_shape(text);
    let text = useful.then(|| text.chars().take(CHARACTERS).collect());
    Value::Object(Object { class: class.to_owned(), fields: Vec::new(), text })
}
