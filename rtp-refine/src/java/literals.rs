//! Reads and writes Java's literals, with the signs, brackets and casts that EvoSuite puts around them.

use tree_sitter::Node;

use crate::literal::Literal;
use crate::tree::parts;

/// The longest string that a class file can hold, at three bytes for a character.
const MAX_LENGTH: usize = 65_535 / 3;

/// The value of a literal other than `null`, which says nothing about its parameter and must stay.
pub(super) fn read(node: Node<'_>, text: &str) -> Option<Literal> {
    let source = &text[node.byte_range()];
    match node.kind() {
        "true" | "false" => Some(Literal::Bool(source == "true")),
        "string_literal" if !source.starts_with(r#"""""#) => unescape(source).map(Literal::Text),
        "character_literal" => unescape(source).map(Literal::Text),
        // A number in another base is a pattern of bits, and is left as it is.
        "decimal_integer_literal" => source.replace(['_', 'l', 'L'], "").parse().ok().map(Literal::Int),
        "decimal_floating_point_literal" => {
            let number = source.replace(['_', 'f', 'F', 'd', 'D'], "").parse::<f64>().ok();
            number.filter(|number| number.is_finite()).map(Literal::Float)
        }
        "parenthesized_expression" => read(*parts(node).first()?, text),
        "unary_expression" if source.starts_with('-') => match read(node.child_by_field_name("operand")?, text)? {
            Literal::Int(number) => Some(Literal::Int(-number)),
            Literal::Float(number) => Some(Literal::Float(-number)),
            _ => None,
        },
        "cast_expression" => {
            let value = read(node.child_by_field_name("value")?, text)?;
            // Any other cast converts, so that the value is not the one that is written.
            let keeps = match &text[node.child_by_field_name("type")?.byte_range()] {
                "char" => false,
                "byte" | "short" | "int" | "long" => matches!(value, Literal::Int(_)),
                _ => true,
            };
            keeps.then_some(value)
        }
        _ => None,
    }
}

fn unescape(quoted: &str) -> Option<String> {
    let mut letters = quoted.get(1..quoted.len() - 1)?.chars().peekable();
    let mut units: Vec<u16> = Vec::new();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            units.extend(letter.encode_utf16(&mut [0; 2]).iter());
            continue;
        }
        units.push(match letters.next()? {
            'b' => 8,
            't' => 9,
            'n' => 10,
            'f' => 12,
            'r' => 13,
            's' => 32,
            'u' => {
                let digits: String = letters.by_ref().skip_while(|&more| more == 'u').take(4).collect();
                // An escaped backslash would start another escape.
                u16::from_str_radix(&digits, 16).ok().filter(|&unit| unit != u16::from(b'\\'))?
            }
            first @ '0'..='7' => {
                let rest = std::iter::from_fn(|| letters.next_if(|digit| digit.is_digit(8)));
                let digits: String = [first].into_iter().chain(rest.take(if first < '4' { 2 } else { 1 })).collect();
                u16::from_str_radix(&digits, 8).ok()?
            }
            other => u16::try_from(u32::from(other)).ok()?,
        });
    }
    String::from_utf16(&units).ok()
}

/// `value` with the type of `replaced`, so that the same overload is called, or `None` if it has not that type.
pub(super) fn write(value: &Literal, replaced: &str) -> Option<String> {
    let (cast, bare) = split_cast(replaced);
    let is_number = bare.starts_with(|first: char| first.is_ascii_digit() || first == '.');
    let suffix = bare.trim_start_matches(|letter: char| !"lLfFdD".contains(letter));
    let is_float = is_number && bare.contains(['.', 'e', 'E', 'f', 'F', 'd', 'D']);
    let spelt = match value {
        Literal::Bool(truth) if matches!(bare, "true" | "false") => truth.to_string(),
        Literal::Text(text) if bare.starts_with('"') && text.encode_utf16().count() <= MAX_LENGTH => quote(text, '"'),
        Literal::Text(text) if bare.starts_with('\'') && text.encode_utf16().count() == 1 => quote(text, '\''),
        Literal::Int(_) | Literal::Float(_) if is_float => {
            let number = value.number()?;
            let single = number as f32;
            let fits = !suffix.eq_ignore_ascii_case("f") || single.is_finite() && (single != 0.0 || number == 0.0);
            fits.then(|| format!("{number:?}{suffix}"))?
        }
        Literal::Int(number) if is_number => {
            let fits = match cast.trim_matches(['(', ')', ' ']) {
                "byte" => i8::try_from(*number).is_ok(),
                "short" => i16::try_from(*number).is_ok(),
                _ if suffix.is_empty() => i32::try_from(*number).is_ok(),
                _ => i64::try_from(*number).is_ok(),
            };
            fits.then(|| format!("{number}{suffix}"))?
        }
        _ => return None,
    };
    // `(Integer) -1` would be a subtraction.
    Some(if !cast.is_empty() && spelt.starts_with('-') { format!("{cast}({spelt})") } else { format!("{cast}{spelt}") })
}

/// The cast before a literal, and the literal without brackets and sign.
fn split_cast(written: &str) -> (&str, &str) {
    let inside = written.trim_start_matches(['(', ' ']);
    let is_cast = written.starts_with('(')
        && inside.starts_with(char::is_alphabetic)
        && !matches!(inside.trim_end_matches([')', ' ']), "true" | "false");
    let (cast, rest) = match inside.find(')').filter(|_| is_cast) {
        Some(close) => {
            let open = written[..written.len() - inside.len()].rfind('(').unwrap_or(0);
            let rest = inside[close + 1..].trim_start();
            (&written[open..written.len() - rest.len()], rest)
        }
        None => ("", written),
    };
    (cast, rest.trim_start_matches(['(', ' ', '-']).trim_end_matches([')', ' ']))
}

/// In ASCII, since nothing says which encoding the user's build reads the file in.
fn quote(text: &str, mark: char) -> String {
    let mut quoted = String::from(mark);
    for unit in text.encode_utf16() {
        match u8::try_from(unit).map(char::from) {
            Ok(letter) if letter == mark || letter == '\\' => quoted.extend(['\\', letter]),
            Ok('\n') => quoted += "\\n",
            Ok('\r') => quoted += "\\r",
            Ok('\t') => quoted += "\\t",
            Ok(letter @ ' '..='~') => quoted.push(letter),
            _ => quoted += &format!("\\u{unit:04x}"),
        }
    }
    quoted.push(mark);
    quoted
}
