//! Puts the operators, which speak Python, to work on the sites of the other languages.

use rtp_languages::{Site, SiteKind as Other, Sites};

use crate::operator::{Operator, SiteKind};

/// Python's word, and that of the other languages.
const WORDS: [(&str, &str); 4] = [("True", "true"), ("False", "false"), ("and", "&&"), ("or", "||")];

/// What `operator` puts in the place of `original`, which stands at `site`.
pub(crate) fn replacements(operator: &dyn Operator, sites: &Sites, site: &Site, original: &str) -> Vec<String> {
    let kind = match site.kind {
        Other::Arithmetic => SiteKind::Arithmetic,
        Other::Text => SiteKind::Text,
        Other::Bytes => SiteKind::Bytes,
        Other::Number => SiteKind::Number,
        Other::Condition => SiteKind::Condition,
        Other::Comparison => SiteKind::Comparison,
        Other::Logic => SiteKind::Logic,
        Other::Negation => SiteKind::Negation,
        Other::Returned => SiteKind::Returned,
    };
    let in_python = WORDS.iter().find(|(_, other)| *other == original).map_or(original, |(python, _)| python);
    let spell = |proposal: String| match WORDS.iter().find(|(python, _)| *python == proposal) {
        Some((_, other)) => Some((*other).to_owned()),
        None if proposal == "None" => sites.null.map(str::to_owned),
        None if kind == SiteKind::Number => Some(with_type_of(original, &proposal)),
        None => Some(proposal),
    };
    operator.replacements(kind, in_python).into_iter().filter_map(spell).collect()
}

/// `number` with the type of `original`, as `42.0` for `1.5` and `42u8` for `7u8`.
fn with_type_of(original: &str, number: &str) -> String {
    let is_hexadecimal = original.starts_with("0x") || original.starts_with("0X");
    let begins_suffix = |letter: char| "uiLln".contains(letter) || (!is_hexadecimal && "fFdD".contains(letter));
    let (digits, suffix) = original.split_at(original.find(begins_suffix).unwrap_or(original.len()));
    let is_float = !is_hexadecimal && digits.contains(['.', 'e', 'E']) && number.parse::<u64>().is_ok();
    format!("{number}{}{suffix}", if is_float { ".0" } else { "" })
}
