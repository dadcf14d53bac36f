//! Finds the tests and modules inside macro calls, by expanding the `macro_rules!` of the same file.
//!
//! It matches fragments by the tokens that may follow them, and not by parsing them. A call that it cannot expand is
//! searched as it is written. A test that it misses still runs, since the runner lists its own.

use std::collections::HashMap;
use std::ops::Range;

use super::attributes;
use super::tokens::Token;

const MAX_DEPTH: usize = 24;
/// How many tokens the expansions of one file may write, so that a macro which doubles its input ends.
const MAX_TOKENS: usize = 2_000_000;
/// A test whose name is an argument has the call for its source, unless that is longer and so a table of many.
const LONGEST_CALL: usize = 600;

/// A test that a macro makes.
pub(super) struct MadeTest<'a> {
    /// Its modules and its own name.
    pub names: Vec<&'a str>,
    /// The source that says most about it.
    pub bytes: Range<usize>,
}

#[derive(Default)]
pub(super) struct Macros<'a> {
    /// Each macro's rules, as a pattern and a body. A later macro takes the place of an earlier one.
    rules: HashMap<&'a str, Vec<(Token<'a>, Token<'a>)>>,
    /// The calls that are being expanded.
    calls: Vec<Range<usize>>,
    written: usize,
    pub tests: Vec<MadeTest<'a>>,
    /// The names that lead to each `mod name;`.
    pub modules: Vec<Vec<&'a str>>,
}

/// What a pattern's names stand for.
#[derive(Default)]
struct Bound<'t, 'a> {
    fragments: HashMap<&'a str, &'t [Token<'a>]>,
    /// For each repetition, its rounds.
    repetitions: Vec<Vec<Bound<'t, 'a>>>,
}

impl<'a> Macros<'a> {
    /// `tokens` are those of a whole `macro_rules! name { … }`.
    pub fn define(&mut self, tokens: &[Token<'a>]) {
        let [_, _, name, rules, ..] = tokens else { return };
        let groups = Vec::from_iter(rules.inner.iter().filter(|token| token.is_group()));
        self.rules.insert(name.text, groups.chunks_exact(2).map(|rule| (rule[0].clone(), rule[1].clone())).collect());
    }

    /// Searches `tokens`, which stand where items do, inside the inline modules `names`.
    pub fn search(&mut self, tokens: &[Token<'a>], names: &[&'a str], depth: usize) {
        let with = |name: &Token<'a>| [names, &[name.text]].concat();
        let (mut rest, mut test_start) = (tokens, None);
        while !rest.is_empty() && depth < MAX_DEPTH {
            let taken = match rest {
                [sign, attribute, ..] if sign.text == "#" && attribute.text == "[" => {
                    let path = attribute.inner.iter().take_while(|token| !token.is_group());
                    let is_test = attributes::is_test(&String::from_iter(path.map(|token| token.text)));
                    test_start = test_start.or(is_test.then_some(sign.bytes.start));
                    2
                }
                [word, name, ..] if word.text == "fn" => {
                    let body = rest.iter().position(|token| matches!(token.text, "{" | ";")).unwrap_or(rest.len() - 1);
                    if let Some(start) = test_start.take().filter(|_| name.is_name()) {
                        let bytes = self.source_of(name, start.min(word.bytes.start)..rest[body].bytes.end, word);
                        self.tests.push(MadeTest { names: with(name), bytes });
                    }
                    body + 1
                }
                [word, name, body, ..] if word.text == "mod" => {
                    match body.text {
                        "{" => self.search(&body.inner, &with(name), depth + 1),
                        _ => self.modules.push(with(name)),
                    }
                    3
                }
                [word, _, _, _, ..] if word.text == "macro_rules" => {
                    self.define(rest);
                    4
                }
                [name, sign, input, ..] if sign.text == "!" && input.is_group() => {
                    let expanded = self.expand(name.text, &input.inner);
                    self.calls.push(name.bytes.start.min(input.bytes.start)..input.bytes.end);
                    self.search(expanded.as_ref().unwrap_or(&input.inner), names, depth + 1);
                    self.calls.pop();
                    3
                }
                [token, ..] => {
                    self.search(&token.inner, names, depth + 1);
                    1
                }
                [] => break,
            };
            rest = &rest[taken..];
        }
    }

    /// The function if its name is written in it, or else the call or the row of a table that gives the name.
    fn source_of(&self, name: &Token<'_>, function: Range<usize>, keyword: &Token<'_>) -> Range<usize> {
        if function.contains(&name.bytes.start) && function.contains(&keyword.bytes.start) {
            return function;
        }
        let call = self.calls.iter().rfind(|call| call.contains(&name.bytes.start));
        call.filter(|call| call.len() <= LONGEST_CALL).unwrap_or(&name.bytes).clone()
    }

    fn expand(&mut self, name: &str, input: &[Token<'a>]) -> Option<Vec<Token<'a>>> {
        let (bound, body) = self.rules.get(name)?.iter().find_map(|(pattern, body)| {
            let mut bound = Bound::default();
            (match_start(&pattern.inner, input, None, &mut bound)? == input.len()).then_some((bound, body))
        })?;
        Some(write(&body.inner, &[&bound], 0, &mut self.written))
    }
}

/// If `tokens` begin with `$( … ) separator operator`: its content, its separator, and how many tokens that is.
fn repetition<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'t [Token<'a>], &'t [Token<'a>], usize)> {
    let [sign, group, rest @ ..] = tokens else { return None };
    let operator = rest.iter().take(3).position(|token| matches!(token.text, "*" | "+" | "?"));
    let operator = operator.filter(|_| sign.text == "$" && group.text == "(")?;
    Some((&group.inner, &rest[..operator], operator + 3))
}

/// Matches `pattern` against the start of `input`, and returns how many tokens it took. `after` follows the pattern.
fn match_start<'t, 'a>(
    mut pattern: &[Token<'a>],
    input: &'t [Token<'a>],
    after: Option<&str>,
    bound: &mut Bound<'t, 'a>,
) -> Option<usize> {
    let mut at = 0;
    while let Some(first) = pattern.first() {
        if let Some((inner, separator, length)) = repetition(pattern) {
            let (mut rounds, mut start) = (Vec::new(), at);
            while let Some(rest) = input.get(start..).filter(|rest| !rest.is_empty()) {
                let mut round = Bound::default();
                let next = separator.first().map(|token| token.text);
                let Some(taken @ 1..) = match_start(inner, rest, next, &mut round) else { break };
                rounds.push(round);
                at = start + taken;
                if !input[at..].iter().take(separator.len()).map(|it| it.text).eq(separator.iter().map(|it| it.text)) {
                    break;
                }
                start = at + separator.len();
            }
            bound.repetitions.push(rounds);
            pattern = &pattern[length..];
        } else if let [_, name, _, kind, rest @ ..] = pattern
            && first.text == "$"
        {
            let taken = fragment_length(kind.text, &input[at..], rest.first().map(|token| token.text).or(after))?;
            bound.fragments.insert(name.text, &input[at..at + taken]);
            (at, pattern) = (at + taken, rest);
        } else {
            let token = input.get(at).filter(|token| token.text == first.text)?;
            (match_start(&first.inner, &token.inner, None, bound)? == token.inner.len()).then_some(())?;
            (at, pattern) = (at + 1, &pattern[1..]);
        }
    }
    Some(at)
}

/// How many tokens at the start of `input` are one fragment of this kind. `next` follows it in the pattern.
fn fragment_length(kind: &str, input: &[Token<'_>], next: Option<&str>) -> Option<usize> {
    let first = input.first()?;
    match kind {
        "ident" => return first.is_name().then_some(1),
        "tt" | "block" => return Some(1),
        "literal" | "lifetime" => return Some(input.len().min(1 + usize::from(matches!(first.text, "-" | "'")))),
        "vis" if first.text != "pub" => return Some(0),
        "vis" => return Some(1 + usize::from(input.get(1).is_some_and(|token| token.text == "("))),
        "item" => return input.iter().position(|token| matches!(token.text, "{" | ";")).map(|end| end + 1),
        _ => {}
    }
    let (is_type, mut angles) = (matches!(kind, "ty" | "path"), 0usize);
    let text = |at: Option<usize>| at.and_then(|at| input.get(at)).map_or("", |token| token.text);
    let ends_here = |at: &usize| {
        let (before, here) = (text(at.checked_sub(1)), input[*at].text);
        let is_arrow = here == "=" && text(Some(at + 1)) == ">";
        let ends = angles == 0 && (matches!(here, "," | ";") || is_arrow || (kind != "expr" && next == Some(here)));
        angles += usize::from(here == "<" && (is_type || before == ":" || angles > 0));
        angles = angles.saturating_sub(usize::from(here == ">" && before != "-"));
        ends
    };
    Some((0..input.len()).find(ends_here).unwrap_or(input.len())).filter(|&length| length > 0)
}

impl Bound<'_, '_> {
    fn binds_any_of(&self, body: &[Token<'_>]) -> bool {
        let is_bound = |pair: &[Token<'_>]| pair[0].text == "$" && self.fragments.contains_key(pair[1].text);
        body.windows(2).any(is_bound)
            || body.iter().any(|token| self.binds_any_of(&token.inner))
            || self.repetitions.iter().filter_map(|rounds| rounds.first()).any(|round| round.binds_any_of(body))
    }
}

/// `body` with the fragments of `scopes` in the place of their names.
fn write<'a>(mut body: &[Token<'a>], scopes: &[&Bound<'_, 'a>], depth: usize, written: &mut usize) -> Vec<Token<'a>> {
    fn size(tokens: &[Token<'_>]) -> usize {
        tokens.iter().map(|token| 1 + size(&token.inner)).sum()
    }
    let mut output = Vec::new();
    while let Some(first) = body.first().filter(|_| *written < MAX_TOKENS && depth < MAX_DEPTH) {
        let name = body.get(1).filter(|_| first.text == "$");
        if let Some((inner, separator, length)) = repetition(body) {
            let mut all = scopes.iter().rev().flat_map(|scope| &scope.repetitions);
            let rounds = all.find(|rounds| rounds.first().is_some_and(|round| round.binds_any_of(inner)));
            for (number, round) in rounds.into_iter().flatten().enumerate() {
                output.extend_from_slice(if number > 0 { separator } else { &[] });
                output.extend(write(inner, &[scopes, &[round]].concat(), depth + 1, written));
            }
            body = &body[length..];
        } else if let Some(fragment) =
            name.and_then(|name| scopes.iter().rev().find_map(|it| it.fragments.get(name.text)))
        {
            *written += size(fragment);
            output.extend_from_slice(fragment);
            body = &body[2..];
        } else {
            *written += 1;
            let inner = write(&first.inner, scopes, depth + 1, written);
            output.push(Token { text: first.text, bytes: first.bytes.clone(), inner });
            body = &body[1..];
        }
    }
    output
}
