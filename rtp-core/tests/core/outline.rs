//! The scanner, against tree-sitter as a reference implementation, and on broken source.

use proptest::prelude::*;
use rtp_core::{Access, DefinitionKind, SourceFile};

use crate::{ids, snapshot};

type Found = (String, u32, u32);

fn ours(text: &str) -> Vec<Found> {
    let file = SourceFile::new("m.py", text);
    let found = file.definitions().filter(|definition| definition.kind() != DefinitionKind::Variable);
    found.map(|found| (found.qualified_name(), *found.lines().start(), *found.lines().end())).collect()
}

/// `None` if tree-sitter finds a syntax error.
fn by_tree_sitter(text: &str) -> Option<Vec<Found>> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).unwrap();
    let tree = parser.parse(text, None).filter(|tree| !tree.root_node().has_error())?;
    let (mut found, mut pending) = (Vec::new(), vec![(tree.root_node(), String::new())]);
    while let Some((node, mut prefix)) = pending.pop() {
        if matches!(node.kind(), "function_definition" | "class_definition") {
            prefix += &text[node.child_by_field_name("name").unwrap().byte_range()];
            let whole = node.parent().filter(|parent| parent.kind() == "decorated_definition").unwrap_or(node);
            let last_code = |node: &_| children(*node).into_iter().rfind(|child| !child.is_extra());
            let last = std::iter::successors(Some(node), last_code).last().unwrap();
            found.push((prefix.clone(), whole.start_position().row as u32 + 1, last.end_position().row as u32 + 1));
            prefix.push('.');
        }
        pending.extend(children(node).into_iter().rev().map(|child| (child, prefix.clone())));
    }
    Some(found)
}

fn children(node: tree_sitter::Node<'_>) -> Vec<tree_sitter::Node<'_>> {
    node.children(&mut node.walk()).collect()
}

const STATEMENTS: [&str; 14] = [
    "x = 1",
    "s = '''\ndef not_one():\n    pass\n'''",
    "s = 'it\\'s # no comment ('",
    "s = r'\\\\' + \"(\"  # don't (",
    "s = 'a\\\nb'",
    "s = f\"{x!r:>{width}} {{ {d[\"key\"]} {f'{y:#x}'}\"",
    "s = f'''{\n    x\n} class Not:\n'''",
    "s = rf'\\{x}' f'\\N{DASH} {x:%d/%m}'",
    "x = [\n1,\n\n  # ]\n        2]",
    "x = 1 + \\\n  2",
    "x = (a\n  @ b)",
    "f = lambda a, b=(1, 2): {a: b}; del f",
    "type Pair[T] = tuple[T, T]",
    "print(größe := 1.5e3, 1 if x else'')",
];
const HEADERS: [&str; 8] = [
    "def f(a, b=')'):",
    "async def g(\n    a: int,\n) -> dict[str, int]:",
    "@mark(\n    1,\n)\n{indent}# why\n{indent}@other\n{indent}def h[T: int](a: T):",
    "class A(B, metaclass=M):  # note",
    "class Größe[T]:",
    "if x:",
    "with (a as b,\n      c as d):",
    "for i in {1: 2}:",
];

fn program() -> impl Strategy<Value = String> {
    let line = (prop::option::of(0..HEADERS.len()), 0..STATEMENTS.len(), 0..3usize);
    (prop::collection::vec(line, 1..12), prop::sample::select(vec!["    ", "  ", "\t"])).prop_map(|(lines, unit)| {
        let (mut text, mut depth) = (String::new(), 0usize);
        for (header, statement, dedent) in lines {
            if let Some(header) = header {
                text += &format!("{{indent}}{}\n", HEADERS[header]).replace("{indent}", &unit.repeat(depth));
                depth += 1;
            }
            text += &format!("{}{}\n\n", unit.repeat(depth), STATEMENTS[statement]);
            depth = depth.saturating_sub(dedent);
        }
        text
    })
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn definitions_are_where_tree_sitter_finds_them(text in program()) {
        let expected = by_tree_sitter(&text);
        prop_assume!(expected.is_some());
        prop_assert_eq!(Some(ours(&text)), expected);
    }

    #[test]
    fn in_any_text_a_definition_is_its_lines(text in crate::chunks::soup()) {
        let project = snapshot(&format!("\n#- test_m.py\n{text}"));
        for definition in project.files()[0].definitions() {
            let lines = (1..).zip(definition.file().text().split_inclusive('\n')).filter(|(line, _)| definition.lines().contains(line));
            prop_assert_eq!(definition.source(), lines.map(|(_, text)| text).collect::<String>());
        }
    }
}

/// `RTP_CORPUS=folder cargo test -p rtp-core corpus -- --ignored --nocapture`
#[test]
#[ignore = "needs a folder of Python sources in RTP_CORPUS"]
fn a_corpus_agrees_with_tree_sitter() {
    let project =
        rtp_core::Workspace::open(std::env::var("RTP_CORPUS").unwrap()).snapshot(&Default::default()).unwrap();
    let mut compared = 0;
    for file in project.files() {
        let Some(expected) = by_tree_sitter(file.text()) else { continue };
        assert_eq!(ours(file.text()), expected, "{}", file.path());
        compared += expected.len();
    }
    assert!(compared > 0);
    println!("{compared} definitions in {} files agree", project.files().len());
}

#[test]
fn an_unfinished_edit_hides_no_other_test() {
    for unfinished in ["call(1, [2,", "x = 'open", "x = f'{y", "x = '''open", "if x", ")))", "def", "x = \\\n"] {
        let project =
            snapshot(&format!("\n#- test_m.py\ndef test_a():\n    {unfinished}\n\n@mark\ndef test_b():\n    pass"));
        assert_eq!(ids(&project), ["test_m.py::test_a", "test_m.py::test_b"], "{unfinished}");
        assert_eq!(
            project.suite().tests().last().unwrap().source(),
            "@mark\ndef test_b():\n    pass\n",
            "{unfinished}"
        );
    }
}

#[test]
fn names_in_template_and_format_strings_are_references() {
    let file = SourceFile::new("m.py", "def f():\n    return t'{cart.total} total', f'{g(total=1):{total}}'\n");
    let uses: Vec<_> = file.references("total").map(|reference| reference.access()).collect();
    assert_eq!(uses, [Access::Bare, Access::Keyword, Access::Attribute(Some("cart"))]);
}

#[test]
fn only_plain_targets_are_variables() {
    let text = "a = b = c == 1\n[d, *e] = f\ng: int\nh[0] = 1\ni.j = 2\nk += 1\nl *= 2\nm(n=1)\no, p\nq = r, s\nif t: pass\nu == 1\n";
    let names: Vec<_> = SourceFile::new("m.py", text).definitions().map(|found| found.qualified_name()).collect();
    assert_eq!(names, ["a", "b", "d", "e", "g", "q"]);
}

#[test]
fn depth_never_overflows_the_stack() {
    for deep in ["(".repeat(200_000), "f'{".repeat(50_000)] {
        assert_eq!(ids(&snapshot(&format!("\n#- test_m.py\nx = {deep}\ndef test_a(): pass"))), ["test_m.py::test_a"]);
    }
    let nested: String = (0..300).map(|depth| format!("{}class TestA:\n", " ".repeat(depth))).collect();
    let project = snapshot(&format!("\n#- test_m.py\n{nested}"));
    assert_eq!(
        project.warnings()[0].to_string(),
        "test_m.py: skipped: definitions are nested deeper than the limit of 200"
    );
}
