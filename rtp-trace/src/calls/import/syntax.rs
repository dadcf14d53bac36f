//! Cuts a log into entries. The format has no escapes, so a value ends where what follows makes sense.

use std::sync::LazyLock;

use regex::Regex;

use super::skipped::SkipCounts;

/// The keys of a value, in the order in which they are written.
const KEYS: [&str; 9] =
    ["hash", "name", "type", "index", "serialized", "isPrimitive", "isInterface", "object", "fields"];

static NODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[a-z ]*? ?(?<result>[^ ]+) )?(?<class>[\w$.]+)[#.](?<name>[\w$<>]+)(?:\((?<types>[^()]*)\))?:\{$")
});
static LEAF: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:virtual|interface|special) (?<result>[^ ]+) (?<class>[^ #]+)#(?<name>[\w$<>]+)(?:\((?<types>[^()]*)\))?\[",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub(super) enum Entry<'a> {
    /// The head of a log, of which a file may hold several.
    Start,
    /// A watched method starts.
    Node(Signature<'a>),
    /// The running method calls another.
    Leaf(Signature<'a>),
    Arguments(Vec<Raw<'a>>),
    Fields(Vec<Raw<'a>>),
    Callback(Option<Raw<'a>>),
    Return(Option<Raw<'a>>),
    Close {
        after_return: bool,
    },
}

pub(super) struct Signature<'a> {
    pub class: &'a str,
    pub name: &'a str,
    /// The older dialect gives neither of these.
    pub result: Option<&'a str>,
    pub arity: Option<usize>,
}

impl<'a> Signature<'a> {
    fn read(pattern: &Regex, line: &'a str) -> Option<Self> {
        let found = pattern.captures(line)?;
        let part = |name| found.name(name).map(|part| part.as_str());
        let types = part("types").map_or(0, |types| types.split(',').filter(|name| !name.is_empty()).count());
        let result = part("result");
        Some(Self { class: part("class")?, name: part("name")?, result, arity: result.map(|_| types) })
    }

    fn of_node(line: &'a str) -> Option<Self> {
        line.ends_with(":{").then(|| Self::read(&NODE, line)).flatten()
    }
}

/// A value as the log spells it.
#[derive(Default)]
pub(super) struct Raw<'a> {
    pub line: usize,
    pub hash: &'a str,
    pub name: &'a str,
    pub class: &'a str,
    pub index: Option<usize>,
    pub serialized: bool,
    pub object: String,
    pub fields: String,
}

pub(super) struct Lines<'a> {
    lines: Vec<&'a str>,
    next: usize,
    after_return: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.lines().collect(), next: 0, after_return: false }
    }

    /// The next entry, with the number of its first line.
    pub fn next_entry(&mut self, skips: &mut SkipCounts) -> Option<(usize, Entry<'a>)> {
        loop {
            let line = self.lines.get(self.next)?.trim_end();
            self.next += 1;
            let number = self.next;
            let entry = match line {
                "" => continue,
                "}:" => Entry::Close { after_return: self.after_return },
                "Args: []" => Entry::Arguments(Vec::new()),
                "Fields: []" => Entry::Fields(Vec::new()),
                // As the last line, either may have lost its value.
                "Return:" if number < self.lines.len() => Entry::Return(None),
                "Callback:" if number < self.lines.len() => Entry::Callback(None),
                "Args: [{" | "Fields: [{" | "Return: {" | "Callback: {" => {
                    // A part of a list would pass for all of it, with nulls for the rest.
                    let Some(mut values) = self.values() else {
                        skips.skip("values that were cut off", number);
                        continue;
                    };
                    match line {
                        "Args: [{" => Entry::Arguments(values),
                        "Fields: [{" => Entry::Fields(values),
                        "Return: {" => Entry::Return(values.pop()),
                        _ => Entry::Callback(values.pop()),
                    }
                }
                _ if is_head(line) => Entry::Start,
                _ => match (Signature::of_node(line), Signature::read(&LEAF, line)) {
                    (_, Some(leaf)) => Entry::Leaf(leaf),
                    (Some(node), _) => Entry::Node(node),
                    _ => {
                        let warning = line.starts_with("[BTRACE");
                        skips.skip(if warning { "warnings of the agent" } else { "lines not understood" }, number);
                        continue;
                    }
                },
            };
            self.after_return = matches!(entry, Entry::Return(_));
            return Some((number, entry));
        }
    }

    /// The values up to the end of a list, or the one value of a result, unless they were cut off.
    fn values(&mut self) -> Option<Vec<Raw<'a>>> {
        let mut values = Vec::new();
        loop {
            let (value, more) = self.value()?;
            values.push(value);
            if !more {
                return Some(values);
            }
        }
    }

    /// A value whose `{` has been read, and whether another follows.
    fn value(&mut self) -> Option<(Raw<'a>, bool)> {
        let mut raw = Raw { line: self.next, ..Raw::default() };
        let mut key: Option<usize> = None;
        loop {
            let line = *self.lines.get(self.next)?;
            let long_text = match key.map(|key| KEYS[key]) {
                Some("object") => Some(&mut raw.object),
                Some("fields") => Some(&mut raw.fields),
                _ => None,
            };
            let complete = long_text.as_ref().is_none_or(|text| is_complete(text));
            if complete && key.is_some() && self.ends_value(line) {
                self.next += 1;
                raw.object.truncate(raw.object.trim_end().len());
                raw.object.pop();
                return Some((raw, line.trim_end() == "}, {"));
            }
            let next_key = line.strip_prefix("    ").and_then(|rest| rest.split_once(": ")).and_then(|(name, text)| {
                let index = KEYS.iter().position(|known| *known == name)?;
                (complete && key.is_none_or(|key| index > key)).then_some((index, text))
            });
            match (next_key, long_text) {
                (Some((index, text)), _) => {
                    key = Some(index);
                    let word = text.trim_end().trim_end_matches(',');
                    match KEYS[index] {
                        "hash" => raw.hash = word,
                        "name" => raw.name = word,
                        "type" => raw.class = word,
                        "index" => raw.index = word.parse().ok(),
                        "serialized" => raw.serialized = word == "true",
                        "object" => raw.object = text.to_owned(),
                        "fields" => raw.fields = text.to_owned(),
                        _ => {}
                    }
                }
                (None, Some(text)) if !is_head(line) && Signature::of_node(line).is_none() => text.extend(["\n", line]),
                _ => return None,
            }
            self.next += 1;
        }
    }

    /// A `toString()` can hold any of these lines, but hardly together with what must come next.
    fn ends_value(&self, line: &str) -> bool {
        let after = self.lines.get(self.next + 1).map_or("", |line| line.trim_end());
        match line.trim_end() {
            "}, {" => after.is_empty() || after.starts_with("    hash: ") || after.starts_with("    name: "),
            "}" | "}, ]" => !after.starts_with([' ', ',', ']']) && (!after.starts_with('}') || after == "}:"),
            _ => false,
        }
    }
}

fn is_head(line: &str) -> bool {
    line.contains("### BTrace Log: ")
}

/// Whether a key's text can end here. Inside the quotes of a string, no line ends it, whatever it looks like.
fn is_complete(text: &str) -> bool {
    let text = text.trim_end_matches(' ');
    text.ends_with(',') && (!text.starts_with('"') || (text.len() > 2 && text.ends_with("\",")))
}
