//! Turns text into terms.

use rustc_hash::FxHashMap;

/// The hash of a term's spelling. With 64 bits, two terms of one project do not collide in practice.
pub(crate) type Term = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Analysis {
    /// Identifiers, split at underscores and case changes, in lower case.
    Plain,
    /// Those words without their endings, and also whole identifiers and numbers.
    Stemmed,
}

/// A path as words to match. The extension of a source file is left out, because every other source file has it too.
pub(crate) fn path_text(path: &str, is_source: bool) -> &str {
    match path.rsplit_once('.') {
        Some((stem, extension)) if is_source && !extension.contains('/') => stem,
        _ => path,
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// Runs of letters, digits and underscores. Bytes are quicker to test than characters, so anything
/// beyond ASCII is taken in here and sorted out by [`words`].
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(|&byte| is_word_byte(byte))?;
        at = bytes[start..].iter().position(|&byte| !is_word_byte(byte)).map_or(bytes.len(), |length| start + length);
        Some(&text[start..at])
    })
}

/// `parseHTTPHeader_v2` gives `parse`, `HTTP`, `Header` and `v2`.
fn words<'a>(identifier: &'a str, mut found: impl FnMut(&'a str)) {
    for part in identifier.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty()) {
        let mut start = 0;
        let mut letters = part.char_indices().peekable();
        let mut previous = ' ';
        while let Some((at, letter)) = letters.next() {
            let starts_word = letter.is_uppercase()
                && at > 0
                && (!previous.is_uppercase() || letters.peek().is_some_and(|(_, next)| next.is_lowercase()));
            if starts_word {
                found(&part[start..at]);
                start = at;
            }
            previous = letter;
        }
        found(&part[start..]);
    }
}

fn lower(word: &str, lowered: &mut String) {
    lowered.clear();
    if word.is_ascii() {
        lowered.push_str(word);
        lowered.make_ascii_lowercase();
    } else {
        lowered.extend(word.chars().flat_map(char::to_lowercase));
    }
}

/// Drops the endings by which names of one thing commonly differ: `cookies` and `cookie`, `parsing` and `parser`.
fn stem(word: &str) -> &str {
    fn without<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|rest| rest.len() >= 3)).unwrap_or(word)
    }
    let singular = if word.ends_with("ss") { word } else { without(word, &["s"]) };
    without(singular, &["ing", "ion", "ed", "er", "or", "ie", "e", "y"])
}

impl Analysis {
    /// Calls `found` with each term of one identifier, and the word that it came from.
    fn terms_of<'a>(self, identifier: &'a str, lowered: &mut String, mut found: impl FnMut(Term, &'a str)) {
        let hash = |spelling: &str| xxhash_rust::xxh3::xxh3_64(spelling.as_bytes());
        if identifier.starts_with(|first: char| first.is_ascii_digit()) {
            if self == Self::Stemmed && identifier.len() > 1 {
                found(hash(identifier), identifier);
            }
            return;
        }
        let mut count = 0;
        words(identifier, |word| {
            lower(word, lowered);
            found(hash(if self == Self::Stemmed { stem(lowered) } else { lowered }), word);
            count += 1;
        });
        if self == Self::Stemmed && count > 1 {
            lower(identifier.trim_matches('_'), lowered);
            found(!hash(lowered), identifier);
        }
    }

    /// Calls `found` with each term of `text`, and the word that it came from.
    pub fn terms<'a>(self, text: &'a str, mut found: impl FnMut(Term, &'a str)) {
        let mut lowered = String::new();
        identifiers(text).for_each(|identifier| self.terms_of(identifier, &mut lowered, &mut found));
    }
}

/// A document's terms, each once, with how often it occurs.
pub(crate) type Bag = Vec<(Term, u32)>;

/// Counts the terms of many documents. Neighbouring tests repeat their identifiers, so each is analysed once.
pub(crate) struct Counter<'a> {
    analysis: Analysis,
    /// For each identifier seen, its stretch of `expansions`.
    identifiers: FxHashMap<&'a str, (usize, usize)>,
    /// Positions in `tallies`.
    expansions: Vec<usize>,
    positions: FxHashMap<Term, usize>,
    tallies: Bag,
    lowered: String,
}

impl<'a> Counter<'a> {
    pub fn new(analysis: Analysis) -> Self {
        let (identifiers, positions) = Default::default();
        Self { analysis, identifiers, expansions: Vec::new(), positions, tallies: Vec::new(), lowered: String::new() }
    }

    pub fn count(&mut self, texts: &[&'a str]) -> Bag {
        let mut touched = Vec::new();
        for identifier in texts.iter().flat_map(|text| identifiers(text)) {
            let &mut (start, end) = self.identifiers.entry(identifier).or_insert_with(|| {
                let start = self.expansions.len();
                self.analysis.terms_of(identifier, &mut self.lowered, |term, _| {
                    self.expansions.push(*self.positions.entry(term).or_insert_with(|| {
                        self.tallies.push((term, 0));
                        self.tallies.len() - 1
                    }));
                });
                (start, self.expansions.len())
            });
            for &position in &self.expansions[start..end] {
                if self.tallies[position].1 == 0 {
                    touched.push(position);
                }
                self.tallies[position].1 += 1;
            }
        }
        touched
            .into_iter()
            .map(|position| (self.tallies[position].0, std::mem::take(&mut self.tallies[position].1)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(analysis: Analysis, text: &str) -> Vec<(Term, String)> {
        let mut found = Vec::new();
        analysis.terms(text, |term, word| found.push((term, word.to_owned())));
        found
    }

    #[test]
    fn identifiers_split_at_underscores_and_case_changes() {
        let found = terms(Analysis::Plain, "__parseHTTPHeader_v2(größeÄndern, 404) — utf8Text");
        let words: Vec<_> = found.iter().map(|(_, word)| word.as_str()).collect();
        assert_eq!(words, ["parse", "HTTP", "Header", "v2", "größe", "Ändern", "utf8", "Text"]);
    }

    #[test]
    fn forms_of_a_word_meet_only_when_stemmed() {
        for (a, b) in [("cookies", "Cookie"), ("parsing", "parser"), ("proxies", "proxy"), ("classes", "class")] {
            assert_eq!(terms(Analysis::Stemmed, a)[0].0, terms(Analysis::Stemmed, b)[0].0, "{a}");
            assert_ne!(terms(Analysis::Plain, a)[0].0, terms(Analysis::Plain, b)[0].0, "{a}");
        }
    }
}
