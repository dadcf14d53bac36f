//! Checks the statements of one logical line.

use super::expressions::{self, Place};
use super::words::{Checked, Word, WordKind};

/// What a logical line means for the lines after it.
pub(super) struct Shape<'s> {
    /// The keyword of a compound statement's header, `@` for a decorator, and empty for anything else.
    pub keyword: &'s str,
    pub opens_block: bool,
}

/// Checks `words`, which are not empty and whose brackets match.
pub(super) fn check_line<'s>(mut words: &[Word<'s>], is_inside_match: bool) -> Checked<Shape<'s>> {
    if matches!(words, [first, second, ..] if first.text == "async" && matches!(second.text, "def" | "for" | "with")) {
        words = &words[1..];
    }
    let (first, last) = (&words[0], &words[words.len() - 1]);
    let is_header = match first.text {
        "if" | "elif" | "else" | "while" | "for" | "try" | "except" | "finally" | "with" | "def" | "class" => true,
        // These two are ordinary names anywhere else.
        "match" => last.text == ":",
        "case" => is_inside_match,
        _ => false,
    };
    if first.text == "@" {
        check_required(first, &words[1..], Place::Other)?;
        return Ok(Shape { keyword: "@", opens_block: false });
    }
    if !is_header {
        check_simple_statements(words)?;
        return Ok(Shape { keyword: "", opens_block: false });
    }
    let Some(colon) = header_colon(words) else { return last.error(format!("`{}` needs a `:`", first.text)) };
    check_header(first, &words[1..colon])?;
    check_simple_statements(&words[colon + 1..])?;
    Ok(Shape { keyword: first.text, opens_block: colon + 1 == words.len() })
}

/// The first colon outside brackets that does not belong to a `lambda`.
fn header_colon(words: &[Word<'_>]) -> Option<usize> {
    let mut open_lambdas = 0;
    for (at, word) in words.iter().enumerate().filter(|(_, word)| word.depth == 0) {
        match word.text {
            "lambda" => open_lambdas += 1,
            ":" if open_lambdas > 0 => open_lambdas -= 1,
            ":" => return Some(at),
            _ => {}
        }
    }
    None
}

fn check_header(keyword: &Word<'_>, rest: &[Word<'_>]) -> Checked {
    match keyword.text {
        "else" | "try" | "finally" => check_empty(rest),
        "except" => expressions::check(rest, Place::Other),
        "def" | "class" => match rest {
            [name, ..] if name.kind != WordKind::Name => name.unexpected(),
            [name] if keyword.text == "def" => name.error("a function needs `(` after its name"),
            [_, second, ..] if !matches!(second.text, "(" | "[") => second.unexpected(),
            _ => check_required(keyword, rest, Place::Signature),
        },
        "for" if !rest.iter().any(|word| word.text == "in") => keyword.error("`for` has no `in`"),
        "case" => check_required(keyword, rest, Place::Pattern),
        _ => check_required(keyword, rest, Place::Other),
    }
}

/// Checks statements that are joined by semicolons.
fn check_simple_statements(words: &[Word<'_>]) -> Checked {
    for statement in words.split_inclusive(|word| word.text == ";" && word.depth == 0) {
        match statement {
            [only] if only.text == ";" => return only.unexpected(),
            [statement @ .., last] if last.text == ";" => check_simple_statement(statement)?,
            _ => check_simple_statement(statement)?,
        }
    }
    Ok(())
}

fn check_simple_statement(words: &[Word<'_>]) -> Checked {
    let Some((first, rest)) = words.split_first() else { return Ok(()) };
    match (first.text, rest.first()) {
        ("pass" | "break" | "continue", _) => check_empty(rest),
        ("return" | "raise", _) => expressions::check(rest, Place::Other),
        ("assert" | "del" | "global" | "nonlocal" | "import", _) => check_required(first, rest, Place::Other),
        ("from", _) => check_import_from(first, rest),
        ("lazy", Some(second)) if matches!(second.text, "import" | "from") => check_simple_statement(rest),
        ("type", Some(second)) if second.kind == WordKind::Name => expressions::check(rest, Place::Statement),
        _ => expressions::check(words, Place::Statement),
    }
}

fn check_import_from(keyword: &Word<'_>, rest: &[Word<'_>]) -> Checked {
    let Some(import) = rest.iter().position(|word| word.text == "import") else {
        return keyword.error("`from` has no `import`");
    };
    if import == 0 {
        return rest[0].unexpected();
    }
    let dots = rest.iter().take_while(|word| matches!(word.text, "." | "...")).count();
    expressions::check(&rest[dots..import], Place::Other)?;
    match &rest[import + 1..] {
        [only] if only.text == "*" => Ok(()),
        names => check_required(&rest[import], names, Place::Other),
    }
}

fn check_required(keyword: &Word<'_>, rest: &[Word<'_>], place: Place) -> Checked {
    if rest.is_empty() {
        return keyword.error(format!("something is missing after `{}`", keyword.text));
    }
    expressions::check(rest, place)
}

fn check_empty(rest: &[Word<'_>]) -> Checked {
    rest.first().map_or(Ok(()), Word::unexpected)
}
