//! Checks that operands and operators alternate. It keeps its own stack, so any depth of nesting is fine.

use super::words::{Checked, Word, WordKind};

const BINARY_OPERATORS: [&str; 38] = [
    "+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^", "<", ">", "<=", ">=", "==", "!=", ":=", "+=",
    "-=", "*=", "/=", "//=", "%=", "**=", "@=", "<<=", ">>=", "&=", "|=", "^=", "and", "or", "in", "is", "as",
];

/// The statement that the words are a part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// An expression statement or an assignment.
    Statement,
    /// What follows `def` or `class`.
    Signature,
    /// What follows `case`, where `if` begins a guard.
    Pattern,
    /// What follows any other keyword.
    Other,
}

/// The inside of one pair of brackets, or what is outside all of them.
#[derive(Default)]
struct Level<'s> {
    bracket: &'s str,
    /// How many `lambda`s wait for their colon.
    open_lambdas: usize,
    /// How many `if`s wait for their `else`.
    open_conditions: usize,
    is_comprehension: bool,
}

struct Checker<'s> {
    place: Place,
    level: Level<'s>,
    outer_levels: Vec<Level<'s>>,
    follows_operand: bool,
    /// Whether the previous word is the colon of a slice, whose bounds may be left out.
    follows_slice_colon: bool,
}

/// Checks `words`, whose brackets match. They may be empty.
pub(super) fn check(words: &[Word<'_>], place: Place) -> Checked {
    let mut checker = Checker {
        place,
        level: Level::default(),
        outer_levels: Vec::new(),
        follows_operand: false,
        follows_slice_colon: false,
    };
    for (at, word) in words.iter().enumerate() {
        let (previous, next) = (words[..at].last(), words.get(at + 1));
        let is_slice_colon = word.text == ":" && checker.level.bracket == "[" && checker.level.open_lambdas == 0;
        if checker.follows_operand || checker.may_lack_operand(word, previous, is_slice_colon) {
            checker.read_operator(word, previous, next)?;
        } else {
            checker.read_operand(word, previous, next)?;
        }
        checker.follows_slice_colon = is_slice_colon;
    }
    match words.last() {
        Some(last) if !checker.follows_operand && !matches!(last.text, "," | "yield") => {
            last.error(format!("something is missing after `{}`", last.text))
        }
        Some(last) => checker.end_level(last),
        None => Ok(()),
    }
}

impl<'s> Checker<'s> {
    /// Whether `word` is an operator or delimiter that needs no operand before it here, as in `f()`, `x[:]` and `a, = b`.
    fn may_lack_operand(&self, word: &Word<'s>, previous: Option<&Word<'s>>, is_slice_colon: bool) -> bool {
        let previous = previous.map_or("", |previous| previous.text);
        match word.text {
            ")" | "]" | "}" => self.follows_slice_colon || matches!(previous, "(" | "[" | "{" | "," | "yield"),
            "," => self.follows_slice_colon,
            ":" if is_slice_colon => self.follows_slice_colon || matches!(previous, "[" | ","),
            ":" => self.level.open_lambdas > 0 && matches!(previous, "lambda" | ","),
            "=" | "in" => previous == ",",
            "if" => previous == "," && self.place == Place::Pattern,
            "from" => previous == "yield",
            _ => false,
        }
    }

    fn read_operand(&mut self, word: &Word<'s>, previous: Option<&Word<'s>>, next: Option<&Word<'s>>) -> Checked {
        let next_text = next.map_or("", |next| next.text);
        let is_among_parameters = self.place == Place::Signature || self.level.open_lambdas > 0;
        if previous.is_some_and(|previous| previous.text == ".") && word.kind != WordKind::Name {
            return word.unexpected();
        }
        match word.text {
            "(" | "[" | "{" => self.open(word),
            "lambda" => self.level.open_lambdas += 1,
            "/" if is_among_parameters => self.follows_operand = true,
            "*" if is_among_parameters && next_text == "," => self.follows_operand = true,
            "+" | "-" | "~" | "*" | "**" | "not" | "yield" => {}
            "await" if next.is_some_and(begins_awaited_value) => {}
            _ if matches!(word.kind, WordKind::Keyword | WordKind::Operator) => return word.unexpected(),
            _ => self.follows_operand = true,
        }
        Ok(())
    }

    fn read_operator(&mut self, word: &Word<'s>, previous: Option<&Word<'s>>, next: Option<&Word<'s>>) -> Checked {
        let next_text = next.map_or("", |next| next.text);
        let is_outermost = self.outer_levels.is_empty();
        self.follows_operand = false;
        match word.text {
            "(" | "[" => self.open(word),
            ")" | "]" | "}" => {
                self.end_level(word)?;
                self.level = self.outer_levels.pop().unwrap_or_default();
                self.follows_operand = true;
            }
            "." | "," | "from" => {}
            "->" if self.place == Place::Signature => {}
            ":" if self.level.open_lambdas > 0 => self.level.open_lambdas -= 1,
            ":" if self.level.bracket != "(" || self.place == Place::Signature => {}
            "=" if !is_outermost || self.level.open_lambdas > 0 || self.place == Place::Statement => {}
            "if" if self.level.is_comprehension || (is_outermost && self.place == Place::Pattern) => {}
            "if" => self.level.open_conditions += 1,
            "else" if self.level.open_conditions > 0 => self.level.open_conditions -= 1,
            "else" if self.level.is_comprehension || self.place == Place::Pattern => {}
            "for" if !is_outermost => self.level.is_comprehension = true,
            // The first of two words that make one operator.
            "not" if next_text == "in" => self.follows_operand = true,
            "async" if next_text == "for" => self.follows_operand = true,
            text if BINARY_OPERATORS.contains(&text) => {}
            _ if word.kind == WordKind::String
                && previous.is_some_and(|previous| previous.kind == WordKind::String) =>
            {
                self.follows_operand = true;
            }
            _ => return word.unexpected(),
        }
        Ok(())
    }

    fn open(&mut self, bracket: &Word<'s>) {
        let outer = std::mem::replace(&mut self.level, Level { bracket: bracket.text, ..Level::default() });
        self.outer_levels.push(outer);
    }

    fn end_level(&self, last: &Word<'s>) -> Checked {
        if self.level.open_lambdas > 0 {
            return last.error("`lambda` has no `:`");
        }
        if self.level.open_conditions > 0 {
            return last.error("`if` has no `else`");
        }
        Ok(())
    }
}

/// Before any other word, `await` reads as well as a name: `await (x)` has the shape of a call.
fn begins_awaited_value(word: &Word<'_>) -> bool {
    word.text == "{" || !matches!(word.kind, WordKind::Keyword | WordKind::Operator)
}
