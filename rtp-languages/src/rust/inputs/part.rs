//! What a run of tokens says: its hash, the names that it uses, and the files that it includes.
//!
//! A use is spelled `name`, `name!` for a macro, `.name` for a method, `Type::name`, or `::name` for a member of a type
//! that is not plain to see. `meanings.rs` finds what each may stand for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::inputs::disk::hash_of;
use crate::rust::tokens::Token;

/// The use of code that may name anything, as where a macro pastes names together.
pub(super) const ANY_NAME: &str = "**";
const KEYWORDS: &str = "Self _ as break const continue crate dyn else enum false fn for if impl in let loop match mod \
    move mut pub ref return self static struct super true unsafe use where while";
/// What a type is called that can change behind a shared reference.
const CELLS: [&str; 6] = ["Atomic", "Cell", "Dash", "Lock", "Mutex", "Swap"];

/// How a `static` can hand one test what another has computed. The later ones can do more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Keeping {
    #[default]
    Nothing,
    /// Its own initializer fills it, once.
    Lazily,
    /// Code that names it fills it, once.
    Once,
    Anything,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Part {
    pub hash: u64,
    pub uses: BTreeSet<String>,
    /// The arguments of `include_str!` and `include_bytes!`. One that is no plain literal is empty.
    pub included: Vec<String>,
    pub keeping: Keeping,
    pub takes_all_variables: bool,
    /// Whether it asks for the line that it, or its caller, is on.
    pub sees_lines: bool,
}

impl Part {
    /// `owner` is what `Self` stands for, if that is known.
    pub fn of(tokens: &[&Token<'_>], owner: &str) -> Self {
        let is_sign = |token: &Token<'_>| token.text.len() == 1 && "&|<>=:.-".contains(token.text);
        let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
        let is_joined = |at: usize| {
            tokens
                .get(at + 1)
                .is_some_and(|it| is_sign(it) && is_sign(tokens[at]) && it.bytes.start == tokens[at].bytes.end)
        };
        let mut part = Self {
            hash: hash_of(&Vec::from_iter((0..tokens.len()).map(|at| (text(at), is_joined(at))))),
            ..Self::default()
        };
        let (mut attribute_ends, mut thread_local_ends) = (0, 0);
        for (at, token) in tokens.iter().enumerate() {
            let before = [4, 3, 2, 1].map(|steps| text(at.wrapping_sub(steps)));
            let after = [1, 2, 3].map(|steps| text(at + steps));
            match (before, token.text, after) {
                (_, "#", ["[", ..]) if at >= attribute_ends => attribute_ends = end_of_group(tokens, at + 1),
                (_, "thread_local", ["!", ..]) => thread_local_ends = end_of_group(tokens, at + 2),
                ([.., lifetime], "static", _) if lifetime != "'" && at >= thread_local_ends => {
                    part.keeping = part.keeping.max(keeping_of(&tokens[at + 1..]));
                }
                (_, "include_str" | "include_bytes", ["!", _, argument]) => {
                    let literal = argument.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                    part.included.push(literal.filter(|it| !it.contains('\\')).unwrap_or_default().to_owned());
                }
                (_, "line" | "column", ["!", "(", _])
                | ([_, "Location", ..], "caller", _)
                | (_, "Backtrace", [":", ..]) => {
                    part.sees_lines = true;
                }
                ([_, "env", ..], "vars", _) | (_, "vars_os" | "environ", _) => part.takes_all_variables = true,
                (_, "paste" | "concat_idents", ["!", ..]) => _ = part.uses.insert(ANY_NAME.to_owned()),
                _ => {}
            }
            if token.is_name() {
                part.uses.extend(uses_of(before, token.text, after, owner));
            } else if token.text.contains('"') {
                part.add_string(token.text, at < attribute_ends);
            }
        }
        part
    }

    /// A format may name a constant, and a string in an attribute may name anything.
    fn add_string(&mut self, text: &str, is_in_attribute: bool) {
        if is_in_attribute {
            self.uses.extend(words_in(text).flat_map(|word| [word.to_owned(), format!("::{word}")]));
        } else {
            let fields = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
            self.uses.extend(fields.filter(|field| !field.contains(' ')).flat_map(words_in).map(str::to_owned));
        }
    }

    pub fn add(&mut self, other: Self) {
        self.hash = hash_of(&(self.hash, other.hash));
        self.uses.extend(other.uses);
        self.included.extend(other.included);
        self.keeping = self.keeping.max(other.keeping);
        self.takes_all_variables |= other.takes_all_variables;
        self.sees_lines |= other.sees_lines;
    }

    /// Documentation, of which only the examples use names.
    pub fn of_documentation(tokens: &[&Token<'_>]) -> Self {
        let text = Vec::from_iter(tokens.iter().map(|token| token.text)).join("\n");
        let has_fences = text.contains("```");
        let code = text.split("```").enumerate().filter(|(number, _)| number % 2 == 1 || !has_fences);
        let code = code.flat_map(|(_, code)| code.lines()).filter(|line| has_fences || line.contains("    "));
        let pieces = code.flat_map(|line| line.split_inclusive(|letter| !is_in_word(letter))).flat_map(|piece| {
            let (word, sign) = piece.split_at(piece.trim_end_matches(|letter| !is_in_word(letter)).len());
            [word, sign].into_iter().filter(|text| !text.trim().is_empty())
        });
        let pieces = Vec::from_iter(pieces.map(|text| Token { text, bytes: 0..0, inner: Vec::new() }));
        let Self { uses, takes_all_variables, .. } = Self::of(&Vec::from_iter(&pieces), "");
        Self { uses, takes_all_variables, ..Self::of(tokens, "") }
    }

    pub fn has_cell(&self) -> bool {
        self.uses.iter().any(|name| is_cell(name))
    }
}

fn uses_of(before: [&str; 4], name: &str, after: [&str; 3], owner: &str) -> Vec<String> {
    match (before, after) {
        _ if KEYWORDS.split(' ').any(|keyword| keyword == name) => Vec::new(),
        ([.., "$" | "'" | "fn" | "struct" | "enum" | "trait" | "mod"], _) => Vec::new(),
        (_, ["!", "(" | "[" | "{", _]) => vec![format!("{name}!")],
        ([.., other, "."], ["(", ..] | [":", ":", _]) if other != "." => vec![format!(".{name}")],
        ([.., other, "."], _) if other != "." => Vec::new(),
        ([_, "Self", ":", ":"], _) => vec![format!("{owner}::{name}")],
        (["$", _, ":", ":"] | [_, ">", ":", ":"], _) if before[1] != "crate" => {
            vec![name.to_owned(), format!("::{name}")]
        }
        ([_, owner, ":", ":"], _) if is_capital(owner) => vec![format!("{owner}::{name}")],
        ([_, module, ":", ":"], _) if !module.is_empty() => vec![name.to_owned(), format!("{module}::{name}")],
        // It is a field or a variable that is being declared.
        (_, [":", next, _]) if next != ":" && !is_capital(name) => Vec::new(),
        _ => vec![name.to_owned()],
    }
}

/// `tokens` follow the word `static`.
fn keeping_of(tokens: &[&Token<'_>]) -> Keeping {
    let words = Vec::from_iter(
        tokens.iter().map(|token| token.text).take_while(|text| !matches!(*text, "=" | "{" | "|")).take(64),
    );
    let has_cell = |words: &[&str]| words.iter().any(|word| is_cell(word));
    match &words[..] {
        ["ref", _, ":", rest @ ..] if !has_cell(rest) => Keeping::Lazily,
        ["mut" | "ref", ..] => Keeping::Anything,
        [_, ":", "&", ..] | [.., "Mutex", "<", "(", ")", ">"] => Keeping::Nothing,
        [_, ":", rest @ ..] => match rest.iter().position(|word| is_capital(word)) {
            None => Keeping::Nothing,
            Some(first) if has_cell(&rest[first + 1..]) => Keeping::Anything,
            Some(first) if rest[first].starts_with("Lazy") => Keeping::Lazily,
            Some(first) if rest[first].starts_with("Once") => Keeping::Once,
            Some(_) => Keeping::Anything,
        },
        _ => Keeping::Nothing,
    }
}

/// The place after the bracket that closes the one at `start`.
pub(super) fn end_of_group(tokens: &[&Token<'_>], start: usize) -> usize {
    let mut depth = 0_isize;
    let closes = |token: &&Token<'_>| {
        depth += isize::from(token.is_group()) - isize::from(token.ends_group());
        depth <= 0
    };
    tokens.iter().skip(start).position(closes).map_or(tokens.len(), |length| start + length + 1)
}

fn is_cell(name: &str) -> bool {
    is_capital(name)
        && !name.starts_with("Lazy")
        && !name.starts_with("Once")
        && CELLS.iter().any(|it| name.contains(it))
}

pub(super) fn is_capital(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_in_word(letter)).filter(|word| word.starts_with(|it: char| it.is_alphabetic() || it == '_'))
}
