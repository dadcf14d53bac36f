//! The titles of tests as the source has them, where a part may be known only at run time.

/// Stands in a test's name for the number that tells it from earlier ones with the same title.
pub(super) const REPEAT: &str = " #";

/// The fixed parts of a title. Anything may stand between two of them.
#[derive(Debug, PartialEq)]
pub(super) struct Title<'a>(Vec<&'a str>);

impl<'a> Title<'a> {
    /// `name` is that of a test's definition. `${…}` is an expression, and `%s` and `$name` are filled in by `.each`.
    pub fn of(name: &'a str) -> Self {
        let is_repeat = |(_, number): &(&str, &str)| number.parse::<u32>().is_ok();
        let (mut rest, mut parts) = (name, Vec::new());
        let repeat = name.rsplit_once(REPEAT).filter(is_repeat);
        rest = repeat.map_or(rest, |(title, _)| title);
        while let Some((at, length)) = rest.match_indices(['$', '%']).find_map(|(at, _)| Some((at, gap(&rest[at..])?)))
        {
            parts.push(&rest[..at]);
            rest = &rest[at + length..];
        }
        parts.push(rest);
        // The number may be the title's own, as in `fixes #12`.
        parts.extend(repeat.map(|_| ""));
        Self(parts)
    }

    /// Whether no part of it is left to run time.
    pub fn is_fixed(&self) -> bool {
        self.0.len() == 1
    }

    pub fn matches(&self, title: &str) -> bool {
        title.starts_with(self.0[0]) && (self.0.len() > 1 || title.len() == self.0[0].len()) && self.ends(title)
    }

    /// Whether `text` ends with a title that this could be.
    pub fn ends(&self, text: &str) -> bool {
        let Some((last, earlier)) = self.0.split_last() else { return false };
        let after = |rest: Option<&'_ str>, part: &&str| rest?.split_once(*part).map(|(_, after)| after.len());
        let Some(start) = text.strip_suffix(last) else { return false };
        earlier.iter().try_fold(start.len(), |left, part| after(start.get(start.len() - left..), part)).is_some()
    }

    /// As a regular expression of JavaScript.
    pub fn pattern(&self) -> String {
        let escape = |letter: char| match letter {
            // A title's own line breaks and tabs are spaces in its id.
            ' ' => r"\s".to_owned(),
            _ if r"\^$.*+?()[]{}|/".contains(letter) => format!(r"\{letter}"),
            _ => letter.to_string(),
        };
        Vec::from_iter(self.0.iter().map(|part| String::from_iter(part.chars().map(escape)))).join("[^]*")
    }
}

/// The length of the placeholder at the start of `text`.
fn gap(text: &str) -> Option<usize> {
    let mut letters = text.chars();
    match (letters.next()?, letters.next()?) {
        ('%', letter) => "sdifjoOp#$%".contains(letter).then_some(2),
        (_, '{') => {
            let mut depth = 0;
            let closes = |letter| {
                depth += i32::from(letter == '{') - i32::from(letter == '}');
                letter == '}' && depth == 0
            };
            text.find(closes).map(|end| end + 1)
        }
        _ => {
            let length =
                text[1..].find(|it: char| !it.is_alphanumeric() && !"_.#".contains(it)).unwrap_or(text.len() - 1);
            (length > 0).then_some(length + 1)
        }
    }
}

/// An id is one line, so a title's line breaks and other control characters become spaces.
pub(super) fn on_one_line(title: &str) -> String {
    title.replace(char::is_control, " ")
}
