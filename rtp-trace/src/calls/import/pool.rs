//! Reads the objects that XStream wrote beside a log, as plain trees: no class is loaded, no entity resolved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use quick_xml::events::{BytesStart, Event};
use serde_json::Value as Json;

use super::text::{ITEMS, opaque, primitive, string};
use crate::calls::{Object, Secrets, Value};

const MOST_BYTES: u64 = 4 << 20;
const DEPTH: usize = 4;
/// A map takes two levels of elements for one of values.
const ELEMENT_DEPTH: usize = 2 * DEPTH + 2;

#[derive(Default)]
struct Element {
    name: String,
    class: Option<String>,
    /// It stands for an object that is written elsewhere.
    reference: bool,
    text: String,
    children: Vec<Element>,
}

/// The object with this hash, or the reason under which its absence is counted.
pub(super) fn read(folder: &Path, hash: &str, secrets: &Secrets) -> Result<Value, &'static str> {
    const MISSING: &str = "objects that are not in the pool";
    // The hash becomes a file's name, so it must not be a path.
    u64::from_str_radix(hash, 16).map_err(|_| MISSING)?;
    let paths = ["xml", "json"].map(|extension| folder.join(format!("{hash}.{extension}")));
    let path = paths.iter().find(|path| path.is_file()).ok_or(MISSING)?;
    let mut bytes = Vec::new();
    let size = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    let text = size.ok().filter(|&size| size as u64 <= MOST_BYTES).and_then(|_| rtp_core::decode(&bytes));
    let root =
        text.and_then(|text| if text.trim_start().starts_with('<') { from_xml(&text) } else { from_json(&text) });
    let root = root.ok_or("objects whose file in the pool is empty, damaged or over 4 MiB")?;
    Ok(root.value(true, DEPTH, secrets))
}

fn from_xml(text: &str) -> Option<Element> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Element> = Vec::new();
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) if open.len() == ELEMENT_DEPTH => _ = reader.read_to_end(tag.name()).ok()?,
            Event::Start(tag) => open.push(element(&tag)?),
            Event::End(_) => {
                let done = open.pop()?;
                match open.last_mut() {
                    Some(parent) => parent.children.push(done),
                    None => return Some(done),
                }
            }
            Event::Text(text) if !open.is_empty() => open.last_mut()?.text += &text.decode().ok()?,
            Event::GeneralRef(name) => {
                let escaped = format!("&{};", name.decode().ok()?);
                open.last_mut()?.text += &quick_xml::escape::unescape(&escaped).ok()?;
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

fn element(tag: &BytesStart<'_>) -> Option<Element> {
    let attribute = |name| tag.try_get_attribute(name).ok().flatten();
    Some(Element {
        name: unmangle(str::from_utf8(tag.name().as_ref()).ok()?),
        class: attribute("class").map(|class| String::from_utf8_lossy(&class.value).into_owned()),
        reference: attribute("reference").is_some(),
        ..Element::default()
    })
}

/// XStream's spelling of `_` and `$` in a name.
fn unmangle(name: &str) -> String {
    name.split("__").map(|part| part.replace("_-", "$")).collect::<Vec<_>>().join("_")
}

/// The JSON is the XML in other clothes: `@` marks attributes, `$` the text, and an array repeats an element.
fn from_json(text: &str) -> Option<Element> {
    fn convert(name: &str, json: &Json) -> Element {
        let mut element = Element { name: unmangle(name), ..Element::default() };
        match json {
            Json::Object(entries) => {
                for (key, value) in entries {
                    match (key.as_str(), value) {
                        ("@class", _) => element.class = value.as_str().map(str::to_owned),
                        ("@reference", _) => element.reference = true,
                        ("$", _) => element.text = convert("", value).text,
                        _ if key.starts_with('@') => {}
                        (_, Json::Array(items)) => element.children.extend(items.iter().map(|item| convert(key, item))),
                        _ => element.children.push(convert(key, value)),
                    }
                }
            }
            Json::String(text) => element.text.clone_from(text),
            other => element.text = other.to_string(),
        }
        element
    }
    convert("", &serde_json::from_str(text).ok()?).children.pop()
}

impl Element {
    /// The element of a root or an item is named for its class, and that of a field for the field.
    fn value(&self, named_for_class: bool, depth: usize, secrets: &Secrets) -> Value {
        let class = self.class.as_deref().or(named_for_class.then_some(self.name.as_str()));
        let is = |names: &[&str]| class.is_some_and(|class| names.iter().any(|name| class.ends_with(name)));
        let children = || self.children.iter().take(if depth == 0 { 0 } else { ITEMS });
        let inner = |child: &Self, named_for_class| child.value(named_for_class, depth - 1, secrets);
        let whole = |value| if children().len() == self.children.len() { value } else { Value::Cut(Box::new(value)) };
        let all = |test: fn(&Self) -> bool| !self.children.is_empty() && self.children.iter().all(test);

        if self.reference {
            opaque(class.unwrap_or("Object"), "", secrets)
        } else if is(&["-map"]) || class == Some("map") || all(|child| child.name == "entry") {
            let entries = children().filter_map(|entry| match entry.children.as_slice() {
                [key, value] => Some((inner(key, true), inner(value, true))),
                _ => None,
            });
            whole(Value::Map(entries.collect()))
        } else if is(&["-set"]) || class == Some("set") {
            whole(Value::Set(children().map(|item| inner(item, true)).collect()))
        } else if is(&["-list", "-array"]) || class == Some("list") || all(Self::is_item) {
            whole(Value::List(children().map(|item| inner(item, true)).collect()))
        } else if self.children.is_empty() {
            match class {
                Some("null") => Value::Null,
                // Without a class, an empty element may be an empty string, collection or object.
                None if self.text.is_empty() => opaque("Object", "", secrets),
                None | Some("string") => string(&self.text, secrets),
                Some(class) => primitive(class, &self.text).unwrap_or_else(|| opaque(class, &self.text, secrets)),
            }
        } else {
            let fields = children().map(|field| (field.name.clone(), inner(field, false))).collect();
            Value::Object(Object { class: class.unwrap_or("Object").to_owned(), fields, text: None })
        }
    }

    fn is_item(&self) -> bool {
        self.name.contains(['.', '-']) || ["string", "int", "long", "double", "boolean"].contains(&self.name.as_str())
    }
}
