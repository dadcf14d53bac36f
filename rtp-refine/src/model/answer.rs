//! Reads what a model answered, which may be anything at all.

use serde_json::{Map, Value};

use crate::language::Language;
use crate::literal::Literal;
use crate::tree::{self, descendants, line_start};
use crate::words::{is_generated_test, is_numbered, one_line, plain_words, words};

/// The rest of a longer answer is not read.
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// How many lines may be cut from the end of code to make it parse.
const MAX_LINES_CUT: usize = 20;
/// The most characters of the name of a test.
pub(super) const MAX_TEST_NAME: usize = 50;

fn start_of(answer: &str) -> &str {
    // A reasoning model thinks aloud first.
    let answer = answer.split_once("</think>").map_or(answer, |(_, rest)| rest);
    &answer[..answer.floor_char_boundary(MAX_ANSWER_BYTES)]
}

/// The text after `open`, up to `close` or, if the answer was cut off, to the end.
fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    // The instruction itself may be repeated, with nothing but "and" between the tags.
    text.split(open).skip(1).map(|rest| rest.split(close).next().unwrap_or(rest)).find(|inside| inside.trim() != "and")
}

/// The first JSON object in the answer.
pub(super) fn object(answer: &str) -> Result<Map<String, Value>, String> {
    let answer = start_of(answer);
    let at = |(start, _)| serde_json::Deserializer::from_str(&answer[start..]).into_iter().next()?.ok();
    let found = answer.match_indices('{').take(32).find_map(at);
    found.ok_or_else(|| format!("the answer is not a JSON object: {:?}", one_line(answer, 60)))
}

/// A value of the same type as `old`.
pub(super) fn value(value: &Value, old: &Literal) -> Option<Literal> {
    match old {
        Literal::Text(_) => value.as_str().map(|text| Literal::Text(text.to_owned())),
        Literal::Int(_) => value.as_i64().map(|number| Literal::Int(number.into())),
        Literal::Float(_) => value.as_f64().map(Literal::Float),
        _ => None,
    }
}

/// The words of a name, if it is made of nothing but words.
fn name_words(name: &str) -> Result<Vec<String>, String> {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_ ".contains(letter));
    let words = Some(words(name))
        .filter(|words| is_plain && words.first().is_some_and(|first| first.starts_with(char::is_alphabetic)));
    words.ok_or_else(|| format!("{:?} is not a name", one_line(name, 60)))
}

pub(super) fn variable_name(language: &dyn Language, answer: &str) -> Result<String, String> {
    match language.identifier(&name_words(answer)?) {
        name if name.len() > 40 => Err("the model's name has more than 40 characters".to_owned()),
        name if is_numbered(&name, true) => Err(format!("{name} is numbered too")),
        name => Ok(name),
    }
}

/// A name from JSON, from between tags or backticks, or from an answer that is one word.
pub(super) fn test_name(language: &dyn Language, answer: &str) -> Result<String, String> {
    let answer = start_of(answer);
    let json = object(answer).ok().and_then(|object| Some(object.get("name")?.as_str()?.to_owned()));
    let quoted =
        || between(answer, "[NAME]", "[/NAME]").or_else(|| between(answer, "`", "`").filter(|name| !name.is_empty()));
    let alone = || Some(answer.trim()).filter(|answer| !answer.contains(' '));
    if let Some(name) = json.as_ref().filter(|name| name.chars().count() == MAX_TEST_NAME) {
        return Err(format!("{name:?} is cut off"));
    }
    let name = json.as_deref().or_else(quoted).or_else(alone);
    let name = name.ok_or_else(|| format!("the answer holds no name: {:?}", one_line(answer, 60)))?;
    let mut words = name_words(name.trim().trim_matches(['"', '\'', '`']).trim_end_matches("()"))?;
    if words[0] != "test" {
        words.insert(0, "test".to_owned());
    }
    match language.identifier(&words) {
        name if !(5..=MAX_TEST_NAME).contains(&name.len()) => {
            Err("the model's name does not have 5 to 50 characters".to_owned())
        }
        name if is_generated_test(&name) => Err(format!("{name} is numbered too")),
        name => Ok(name),
    }
}

/// Whether `text` has no word that the instruction lacks, as when a model copies a key or its description.
pub(super) fn is_echo(text: &str, instruction: &str) -> bool {
    let (said, asked) = (plain_words(text), plain_words(instruction));
    !said.is_empty() && said.iter().all(|word| asked.contains(word))
}

/// Whether `text` speaks of a variable such as `var_3`, which is about to get another name.
pub(super) fn has_numbered_name(text: &str) -> bool {
    let mut names = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    names.any(|name| is_numbered(name, false) || is_generated_test(name))
}

/// The text of a comment, without the word that opens its section.
pub(super) fn comment(answer: &str, section: &str) -> Option<String> {
    let line = one_line(answer, 200);
    let (first, rest) = line.split_once(' ').unwrap_or((&line, ""));
    let text = if first.trim_end_matches([':', ',']).eq_ignore_ascii_case(section) { rest } else { &line };
    text.contains(char::is_alphabetic).then(|| text.to_owned())
}

/// `code` without the indentation of its first line.
pub(super) fn dedent(code: &str) -> String {
    let lines = code.lines().skip_while(|line| line.trim().is_empty());
    let first = lines.clone().next().unwrap_or("");
    let indentation = &first[..first.len() - first.trim_start().len()];
    lines
        .map(|line| line.strip_prefix(indentation).unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n")
        .trim_end()
        .to_owned()
}

/// The statements of the test in an answer, not indented. As in UTGen, the code is taken from a tagged block, else
/// a fenced one; then open brackets are closed, and lines are cut from its end until it parses.
pub(super) fn body(language: &dyn Language, answer: &str) -> Option<String> {
    let answer = start_of(answer);
    let tagged = between(answer, "[TEST]", "[/TEST]").unwrap_or(answer);
    let fenced = between(tagged, "```", "```").map(|block| block.split_once('\n').map_or(block, |(_, code)| code));
    let code = dedent(fenced.unwrap_or(tagged));
    let ends = code.match_indices('\n').map(|(at, _)| at).chain([code.len()]).collect::<Vec<_>>();
    ends.into_iter().rev().take(MAX_LINES_CUT).find_map(|end| statements(language, &closed(language, &code[..end])))
}

/// `code` with the brackets that it leaves open.
fn closed(language: &dyn Language, code: &str) -> String {
    let mut open = Vec::new();
    let tree = tree::parse(&language.grammar(), code);
    for node in tree.iter().flat_map(|tree| descendants(tree.root_node())).filter(|node| !node.is_missing()) {
        match node.kind() {
            "(" => open.push(")"),
            "[" => open.push("]"),
            "{" => open.push("\n}"),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    [code].into_iter().chain(open.into_iter().rev()).collect()
}

/// The body of the first function in `code`, or all of it if there is none.
fn statements(language: &dyn Language, code: &str) -> Option<String> {
    let tree = tree::parse(&language.grammar(), code).filter(|tree| !tree.root_node().has_error())?;
    let is_function =
        |node: &tree_sitter::Node<'_>| matches!(node.kind(), "function_definition" | "method_declaration");
    let Some(function) = descendants(tree.root_node()).find(is_function) else {
        return Some(dedent(code)).filter(|code| !code.is_empty());
    };
    let block = function.child_by_field_name("body")?;
    // Python's comments before the first statement stand between the colon and the block.
    let colon = function.children(&mut function.walk()).filter(|child| child.kind() == ":").last();
    let inside = match colon {
        Some(colon) => colon.end_byte()..block.end_byte(),
        None => block.start_byte() + 1..block.end_byte().checked_sub(1)?,
    };
    let first = tree::parts(block).first()?.start_byte();
    let is_on_own_line = line_start(code, first) > inside.start;
    let start = if is_on_own_line { inside.start + code.get(inside.start..)?.find('\n')? } else { inside.start };
    Some(dedent(code.get(start..inside.end)?))
}

/// Gives `answer` to every parser here, in each language, and to CodeBLEU.
#[cfg(any(fuzzing, test))]
pub(crate) fn read_every_way(answer: &str) {
    for language in ["a.py", "A.java"].into_iter().filter_map(crate::languages::language_of) {
        let names = [test_name(language, answer), variable_name(language, answer)];
        for name in names.into_iter().flatten() {
            assert!(
                name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            );
        }
        let comment = comment(answer, "given").map(|text| language.comment(&text));
        assert!(!comment.is_some_and(|comment| comment.contains(char::is_control)));
        for proposed in object(answer).iter().flat_map(Map::values) {
            for old in [Literal::Text(String::new()), Literal::Int(0), Literal::Float(0.0)] {
                let code = value(proposed, &old).and_then(|new| language.literal(&new, ""));
                assert!(!code.is_some_and(|code| code.contains(char::is_control)));
            }
        }
        if let Some(body) = body(language, answer) {
            let score = super::codebleu::CodeBleu::of(language, "a = b(1)", &body).score();
            assert!((0.0..=1.0).contains(&score));
            let wrapped = [
                format!("def test_0():\n {}", body.replace('\n', "\n ")),
                format!("class A {{ @Test void test0() {{\n{body}\n}} }}"),
            ];
            wrapped.into_iter().for_each(|code| drop(crate::source::Parsed::new(language, code)));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::python::Python;

    #[test]
    fn finds_and_repairs_the_code_of_an_answer() {
        let expected = "# Given\ncity = f(-1, \"(\")\nassert city == [1, 2]";
        let test = "def test_a():\n    # Given\n    city = f(-1, \"(\")\n    assert city == [1, 2";
        for answer in [
            format!("Between [TEST] and [/TEST]:\n[TEST]\n{test}]\n[/TEST] Done."),
            format!("Sure!\n```python\nimport pytest\n\n{test}]\n```\nThis is `better`."),
            format!("<think>```x```</think>[TEST]\n```\n{test}"),
            format!("{test}]\n\nI hope that this helps you!"),
            expected.replace('\n', "\r\n"),
        ] {
            assert_eq!(body(&Python, &answer).as_deref(), Some(expected), "{answer}");
        }
        assert_eq!(body(&Python, "I am sorry, but I can't do that."), None);
    }

    #[test]
    fn a_name_is_words_or_is_refused() {
        for answer in [
            r#"{"name": "parsesDates"}"#,
            "[NAME] test_parses_dates() [/NAME]",
            "Try `parses dates`.",
            "parses_dates\n",
        ] {
            assert_eq!(test_name(&Python, answer).as_deref(), Ok("test_parses_dates"), "{answer}");
        }
        for answer in ["", "I cannot help with that", "[NAME]x(); exit[/NAME]", "test_3", "test", &"a".repeat(46)] {
            assert!(test_name(&Python, answer).is_err(), "{answer}");
        }
        assert!(["1st", "a.b", "var_1", ""].iter().all(|name| variable_name(&Python, name).is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn any_answer_is_read_safely(answer in r#"(\[TEST\]|\[NAME\]|```|def a\(\):|void a\(\) \{|\{"name": "|\n    |[\n\r (){}\[\]"'#;=é]|[a-c1]+){0,24}"#) {
            read_every_way(&answer);
        }
    }
}
