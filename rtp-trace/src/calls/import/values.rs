//! Turns a logged value into a plain one, from its own text or from the pool.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::pool;
use super::skipped::SkipCounts;
use super::syntax::Raw;
use super::text::{ITEMS, opaque, primitive, string};
use crate::calls::{Object, Outcome, Secrets, Value};

/// The start of one field in `[class java.lang.String city=Oslo, int size=0, ]`.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^\[|, )(?:(?:class|interface) ([^ ]+)|(boolean|byte|char|short|int|long|float|double)) ([\w$]+)=")
        .expect("a valid pattern")
});

pub(super) struct Values<'a> {
    pool: Option<&'a Path>,
    secrets: &'a Secrets,
    read: FxHashMap<String, Result<Value, &'static str>>,
}

impl<'a> Values<'a> {
    pub fn new(pool: Option<&'a Path>, secrets: &'a Secrets) -> Self {
        Self { pool, secrets, read: FxHashMap::default() }
    }

    pub fn outcome(&mut self, raw: Option<&Raw<'_>>, skips: &mut SkipCounts) -> Outcome {
        match raw {
            None => Outcome::Returned(Value::Null),
            Some(raw) if raw.class.ends_with("AnyType$1") => Outcome::Void,
            Some(raw) => Outcome::Returned(self.of(raw, skips)),
        }
    }

    pub fn of(&mut self, raw: &Raw<'_>, skips: &mut SkipCounts) -> Value {
        let class = raw.class.split('<').next().unwrap_or_default();
        if raw.object == "null" {
            return Value::Null;
        }
        if let Some(text) = raw.object.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            return primitive(class, text).unwrap_or_else(|| string(text, self.secrets));
        }
        if let Some(value) = primitive(class, &raw.object) {
            return value;
        }
        if raw.serialized {
            let pooled = self.read.entry(raw.hash.to_owned()).or_insert_with(|| match self.pool {
                Some(folder) => pool::read(folder, raw.hash, self.secrets),
                None => Err("serialized objects, since no pool was named"),
            });
            match pooled {
                Ok(value) => return value.clone(),
                Err(why) => skips.skip(why, raw.line),
            }
        }
        // The fields of the JDK's classes are their inner workings, and their text says more.
        match self.fields(&raw.fields) {
            fields if fields.is_empty() || class.starts_with("java.") => opaque(class, &raw.object, self.secrets),
            fields => Value::Object(Object { class: class.to_owned(), fields, text: None }),
        }
    }

    fn fields(&self, list: &str) -> Vec<(String, Value)> {
        let list = list.trim_end().strip_suffix(", ],").unwrap_or(list);
        let starts: Vec<_> = FIELD.captures_iter(list).take(ITEMS + 1).collect();
        let ends = starts.iter().skip(1).map(|next| next.get_match().start()).chain([list.len()]);
        let fields = starts.iter().zip(ends).take(ITEMS).map(|(field, end)| {
            let class = field.get(1).or(field.get(2)).map_or("", |class| class.as_str());
            let value = match &list[field.get_match().end()..end] {
                "null" => Value::Null,
                text if class == "java.lang.String" => string(text, self.secrets),
                text => primitive(class, text).unwrap_or_else(|| opaque(class, text, self.secrets)),
            };
            (field[3].to_owned(), value)
        });
        fields.collect()
    }
}
