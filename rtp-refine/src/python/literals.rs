//! Reads Python's literals from a syntax tree, and writes them with every character escaped that needs it.

use tree_sitter::Node;

use crate::literal::Literal;
use crate::tree::parts;

/// `node` without the parentheses around it.
pub(super) fn without_parentheses(mut node: Node<'_>) -> Node<'_> {
    while let ("parenthesized_expression", [inner]) = (node.kind(), &parts(node)[..]) {
        node = *inner;
    }
    node
}

/// The value of a literal that is no container.
pub(super) fn scalar(node: Node<'_>, text: &str) -> Option<Literal> {
    let code = &text[node.byte_range()];
    match node.kind() {
        "none" => Some(Literal::Null),
        "true" | "false" => Some(Literal::Bool(node.kind() == "true")),
        "integer" => {
            let digits = code.replace('_', "").to_ascii_lowercase();
            let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| digits.starts_with(prefix));
            let parsed = radix.map_or_else(|| digits.parse(), |(_, radix)| i128::from_str_radix(&digits[2..], radix));
            parsed.ok().map(Literal::Int)
        }
        "float" => code.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite()).map(Literal::Float),
        "unary_operator" if code.starts_with('-') => match scalar(node.child_by_field_name("argument")?, text)? {
            Literal::Int(number) => Some(Literal::Int(-number)),
            Literal::Float(number) => Some(Literal::Float(-number)),
            _ => None,
        },
        "string" => string(code),
        "concatenated_string" => {
            let mut pieces = parts(node).into_iter().map(|piece| scalar(piece, text));
            let first = pieces.next()??;
            pieces.try_fold(first, |all, piece| match (all, piece?) {
                (Literal::Text(all), Literal::Text(piece)) => Some(Literal::Text(all + &piece)),
                (Literal::Bytes(all), Literal::Bytes(piece)) => Some(Literal::Bytes([all, piece].concat())),
                _ => None,
            })
        }
        _ => None,
    }
}

/// The value of any literal.
pub(super) fn read(node: Node<'_>, text: &str) -> Option<Literal> {
    let node = without_parentheses(node);
    let items = || parts(node).into_iter().map(|item| read(item, text)).collect::<Option<Vec<_>>>();
    let field = |node: Node<'_>, name| read(node.child_by_field_name(name)?, text);
    match node.kind() {
        "list" => items().map(Literal::List),
        "tuple" => items().map(Literal::Tuple),
        "set" => items().map(Literal::Set),
        "dictionary" => {
            let entries = parts(node).into_iter().map(|pair| field(pair, "key").zip(field(pair, "value")));
            entries.collect::<Option<_>>().map(Literal::Map)
        }
        "call" if &text[node.byte_range()] == "set()" => Some(Literal::Set(Vec::new())),
        _ => scalar(node, text),
    }
}

/// A literal, or a class called with literals, which is how Pynguin spells an expected object.
pub(super) fn expected(node: Node<'_>, text: &str) -> Option<Literal> {
    read(node, text).or_else(|| {
        let class = &text[node.child_by_field_name("function")?.byte_range()];
        let arguments = node.child_by_field_name("arguments").filter(|list| list.kind() == "argument_list")?;
        let is_class = class.split('.').all(is_name) && class.rsplit('.').next()?.starts_with(char::is_uppercase);
        let argument = |argument: Node<'_>| match argument.child_by_field_name("name") {
            Some(name) => {
                Some((Some(text[name.byte_range()].to_owned()), read(argument.child_by_field_name("value")?, text)?))
            }
            None => Some((None, read(argument, text)?)),
        };
        parts(arguments).into_iter().map(argument).collect::<Option<_>>().filter(|_| is_class).map(Literal::Record)
    })
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// `None` for an f-string, and for what Rust's strings cannot hold or we cannot look up: surrogates and `\N{...}`.
fn string(code: &str) -> Option<Literal> {
    let (prefix, quoted) = code.split_at(code.find(['"', '\''])?);
    let has = |letter: char| prefix.to_ascii_lowercase().contains(letter);
    let quotes =
        if quoted.len() >= 6 && ["\"\"\"", "'''"].iter().any(|three| quoted.starts_with(three)) { 3 } else { 1 };
    let inside = quoted.get(quotes..quoted.len().checked_sub(quotes)?).filter(|_| !has('f') && !has('t'))?;
    let text = if has('r') { inside.to_owned() } else { unescape(inside, has('b'))? };
    if has('b') {
        text.chars().map(|letter| u8::try_from(letter).ok()).collect::<Option<_>>().map(Literal::Bytes)
    } else {
        Some(Literal::Text(text))
    }
}

fn unescape(mut rest: &str, is_bytes: bool) -> Option<String> {
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let letter = escape.chars().next()?;
        let code = |start: usize, end: usize, radix| {
            Some((char::from_u32(u32::from_str_radix(escape.get(start..end)?, radix).ok()?), end))
        };
        let (meant, length) = match letter {
            '\n' => (None, 1),
            '0'..='7' => code(0, escape.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count(), 8)?,
            'x' => code(1, 3, 16)?,
            'u' | 'U' if !is_bytes => code(1, if letter == 'u' { 5 } else { 9 }, 16).filter(|(c, _)| c.is_some())?,
            'N' if !is_bytes => return None,
            _ => match "\\'\"abfnrtv".find(letter) {
                Some(index) => ("\\'\"\x07\x08\x0c\n\r\t\x0b".chars().nth(index), 1),
                None => (Some('\\'), 0),
            },
        };
        text.extend(meant);
        rest = &escape[length..];
    }
    Some(text + rest)
}

/// `value` as code. A record takes its class from `replaced`, and a string its kind of quotes.
pub(super) fn write(value: &Literal, replaced: &str) -> Option<String> {
    let list =
        |items: &[Literal]| Some(items.iter().map(|item| write(item, "")).collect::<Option<Vec<_>>>()?.join(", "));
    Some(match value {
        Literal::Null => "None".to_owned(),
        Literal::Bool(value) => if *value { "True" } else { "False" }.to_owned(),
        Literal::Int(_) | Literal::Float(_) => value.to_string(),
        Literal::Text(text) => {
            let quote = if replaced.starts_with('\'') && !replaced.contains('"') { '\'' } else { '"' };
            format!("{quote}{}{quote}", text.chars().map(|letter| escape(letter, quote)).collect::<String>())
        }
        Literal::Bytes(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
        Literal::List(items) => format!("[{}]", list(items)?),
        Literal::Tuple(items) => format!("({}{})", list(items)?, if items.len() == 1 { "," } else { "" }),
        Literal::Set(items) if items.is_empty() => "set()".to_owned(),
        Literal::Set(items) => format!("{{{}}}", list(items)?),
        Literal::Map(entries) => {
            let entries =
                entries.iter().map(|(key, value)| Some(format!("{}: {}", write(key, "")?, write(value, "")?)));
            format!("{{{}}}", entries.collect::<Option<Vec<_>>>()?.join(", "))
        }
        Literal::Record(fields) => {
            let class = replaced.split_once('(')?.0;
            let fields = fields.iter().map(|(name, value)| match name {
                Some(name) => write(value, "").filter(|_| is_name(name)).map(|value| format!("{name}={value}")),
                None => write(value, ""),
            });
            format!("{class}({})", fields.collect::<Option<Vec<_>>>()?.join(", "))
        }
    })
}

fn escape(letter: char, quote: char) -> String {
    match (letter, u32::from(letter)) {
        ('\'' | '"', _) if letter != quote => letter.to_string(),
        ('\'' | '"' | '\\' | '\n' | '\r' | '\t', _) => letter.escape_default().to_string(),
        // Rust leaves alone exactly the characters that show as themselves.
        _ if letter.escape_debug().len() == 1 => letter.to_string(),
        (_, code @ ..0x100) => format!("\\x{code:02x}"),
        (_, code @ ..0x1_0000) => format!("\\u{code:04x}"),
        (_, code) => format!("\\U{code:08x}"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::tree;

    fn parsed(code: &str) -> Option<Literal> {
        let tree = tree::parse(&tree_sitter_python::LANGUAGE.into(), code)?;
        let [statement] = parts(tree.root_node())[..] else { return None };
        expected(parts(statement)[0], code)
    }

    #[test]
    fn reads_every_spelling() {
        let text = |text: &str| Some(Literal::Text(text.to_owned()));
        assert_eq!(parsed(r#"'\x41\101\u00e9\q\'\0' r"\n" """a"b""""#), text("AAé\\q'\0\\na\"b"));
        assert_eq!(parsed(r"b'\xff\u0041'"), Some(Literal::Bytes(b"\xff\\u0041".to_vec())));
        assert_eq!(parsed("(-0x1_0,)"), Some(Literal::Tuple(vec![Literal::Int(-16)])));
        for code in ["f'{a}'", r"'\ud800'", r"'\N{DASH}'", "1j", "1e999", "[a]", "lower(1)", "{**a}"] {
            assert_eq!(parsed(code), None, "{code}");
        }
    }

    #[test]
    fn a_record_keeps_its_class_and_takes_only_names_for_keywords() {
        let record = |name: &str| Literal::Record(vec![(Some(name.to_owned()), Literal::Int(1))]);
        assert_eq!(parsed("m.Point(x=1)"), Some(record("x")));
        assert_eq!(write(&record("y"), "m.Point(x=2)").as_deref(), Some("m.Point(y=1)"));
        assert_eq!(write(&record("y=exit(), z"), "m.Point(x=2)"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn what_is_written_reads_back(letters: Vec<char>, bytes: Vec<u8>, number in -1e300..1e300, single: bool) {
            let text = Literal::Text(letters.into_iter().collect());
            let code = write(&text, if single { "'a'" } else { "" }).unwrap();
            prop_assert!(!code.contains(char::is_control));
            prop_assert_eq!(parsed(&code), Some(text.clone()));
            let value = Literal::Map(vec![(text, Literal::Tuple(vec![Literal::Bytes(bytes), Literal::Float(number)]))]);
            prop_assert_eq!(parsed(&write(&value, "").unwrap()), Some(value));
        }
    }
}
