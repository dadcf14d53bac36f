//! Splits names into words, and tells generated names and strings from those that people write.

/// The lower-case ASCII words and numbers of `firstOwner2`, `first_owner` or `HTTPServer`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (at, letter) in letters.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |before| letters[before]);
        let starts_word = letter.is_ascii_uppercase()
            && (!before.is_ascii_uppercase() || letters.get(at + 1).is_some_and(char::is_ascii_lowercase));
        if starts_word || !before.is_ascii_alphanumeric() || before.is_ascii_digit() != letter.is_ascii_digit() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_ascii_alphanumeric()) {
            word.push(letter.to_ascii_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The words of `name` without its numbers, so that a name made of them is never a numbered one.
pub(crate) fn plain_words(name: &str) -> Vec<String> {
    words(name).into_iter().filter(|word| !is_number(word)).collect()
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// `test_8`, `test_case_8` or `test08`.
pub(crate) fn is_generated_test(name: &str) -> bool {
    name.ends_with(|last: char| last.is_ascii_digit())
        && matches!(plain_words(name).join(" ").as_str(), "test" | "test case")
}

/// `var_42` anywhere, and `owner0` in a generated test; elsewhere that could be `sha256`.
pub(crate) fn is_numbered(name: &str, in_generated_test: bool) -> bool {
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
    stem.len() < name.len() && (in_generated_test || stem.ends_with('_'))
}

/// Whether a string looks drawn at random: it has control characters, or for every five characters more than one
/// rare symbol, word without a vowel, or step between letters and digits.
pub(crate) fn is_noise(text: &str) -> bool {
    let symbols = text.chars().filter(|letter| "^~`|\\{}[]<>*$#;!&=%@\"?+()".contains(*letter)).count();
    let is_unspeakable = |word: &&String| !word.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    let unspeakable = if text.is_ascii() { plain_words(text).iter().filter(is_unspeakable).count() } else { 0 };
    let is_step = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    let steps = text.as_bytes().windows(2).filter(is_step).count();
    text.contains(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'))
        || 5 * (symbols + unspeakable + steps) > text.chars().count()
}

/// `["first"]` for 1, `["twenty", "second"]` for 22, and so on for any number from 1.
pub(crate) fn ordinal(number: usize) -> Vec<String> {
    const FIRST: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth \
        thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth";
    const TENS: [&str; 8] = ["twent", "thirt", "fort", "fift", "sixt", "sevent", "eight", "ninet"];
    match number {
        ..20 => FIRST.split(' ').skip(number.saturating_sub(1)).take(1).map(str::to_owned).collect(),
        20..100 if number.is_multiple_of(10) => vec![format!("{}ieth", TENS[number / 10 - 2])],
        20..100 => [vec![format!("{}y", TENS[number / 10 - 2])], ordinal(number % 10)].concat(),
        _ => vec![format!("nth{number}")],
    }
}

/// The part of a qualified name after its last dot, or after the `$` of a nested Java class.
pub(crate) fn simple_name(name: &str) -> &str {
    name.rsplit(['.', '$']).next().unwrap_or(name)
}

/// One line of visible characters, for a comment or a note.
pub(crate) fn one_line(text: &str, longest: usize) -> String {
    let is_visible = |letter: char| letter.is_ascii_graphic() || letter.escape_debug().len() == 1;
    let line: String = text.chars().map(|letter| if is_visible(letter) { letter } else { ' ' }).collect();
    let line = line.trim().to_owned();
    if line.chars().count() <= longest { line } else { line.chars().take(longest).chain("...".chars()).collect() }
}

/// `1 branch` or `2 branches`.
pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_every_style_of_name() {
        assert_eq!(words("parseHTTPHeader2x"), ["parse", "http", "header", "2", "x"]);
        assert_eq!(words("__bump_major__"), ["bump", "major"]);
    }

    #[test]
    fn tells_generated_names_from_chosen_ones() {
        assert!(["test_8", "test_case_12", "test00"].into_iter().all(is_generated_test));
        assert!(!["test_issue_484", "test", "test_utf8"].into_iter().any(is_generated_test));
        assert!(is_numbered("var_42", false) && is_numbered("owner0", true) && !is_numbered("sha256", false));
    }

    #[test]
    fn tells_noise_from_data() {
        for noise in ["8_f", "6S7L*ASAT&^z5N=", "ogh:_eg\x0c4/", "w1dwwJ4", "Z", "LeBwhGLvlebHpa]jKl@"] {
            assert!(is_noise(noise), "{noise}");
        }
        for data in ["", "1.2.3", "ada@example.org", "638 Cardinal Ave.", "device_type", "Zoë", "2020-01-02"] {
            assert!(!is_noise(data), "{data}");
        }
    }

    #[test]
    fn ordinals_never_repeat() {
        let all: std::collections::HashSet<_> = (1..=300).map(ordinal).collect();
        assert_eq!(all.len(), 300);
        assert_eq!([ordinal(19), ordinal(40), ordinal(82)].concat(), ["nineteenth", "fortieth", "eighty", "second"]);
    }
}
