//! Which mutants a piece of source gets, and that each is the same file but for its one edit.

mod common;

use std::io::Write;
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rtp_mutate::{Mutant, Operator, SiteKind, all_operators, basic_operators};

const EVERY_LINE: &[Range<u32>] = &[Range { start: 1, end: u32::MAX }];

fn edits(source: &str, changed: &[Range<u32>], operators: &[Arc<dyn Operator>]) -> Vec<String> {
    let mutants = Mutant::in_file("m.py", source.into(), changed, operators);
    mutants.iter().map(|m| format!("{} => {}", m.original(), m.replacement())).collect()
}

#[track_caller]
fn check(source: &str, expected: &[&str]) {
    assert_eq!(edits(source, EVERY_LINE, &basic_operators()), expected, "{source}");
}

#[test]
fn binary_operators_become_their_counterparts_but_not_modulo() {
    check("a + b - c | d % e\nf += g", &["+ => -", "- => +", "| => &"]);
    check("a * b / c << d", &["* => /", "/ => *", "<< => >>"]);
}

#[test]
fn strings_become_empty_as_a_whole_and_keep_their_type() {
    check("f('a' 'b', rb'c', '', u'')", &["'a' 'b' => \"\"", "rb'c' => b\"\""]);
    check("f(f\"{d['k']}\")", &["f\"{d['k']}\" => \"\""]);
}

#[test]
fn numbers_become_42_unless_they_are() {
    check("f(0x1f, -2.5, 42, 42.0, 1.5.real)", &["0x1f => 42", "2.5 => 42", "1.5 => (42)"]);
}

#[test]
fn only_comparisons_that_decide_a_branch_are_conditions() {
    let both = ["a < b => True", "a < b => False"];
    for source in [
        "if x and not (a < b): pass",
        "if x: pass\nelif a < b: pass",
        "y = (c == d) if a < b else (c != d)",
        "[x for x in y if a < b]",
        "match x:\n    case y if a < b: pass",
    ] {
        check(source, &both);
    }
    check("y = a < b\nif f(a < b): pass\nassert a < b", &[]);
    check("if(a)<b: pass", &["(a)<b =>  True", "(a)<b =>  False"]);
}

#[test]
fn docstrings_annotations_and_while_conditions_are_left_alone() {
    check("'module'\nclass A:\n    'class'\n    x: 'A | B'\n    ('attribute' 'too')", &[]);
    check("def f(a: int | None = 1, *b: 'B') -> Literal[2] | C: 'doc'", &["1 => 42"]);
    check("type X[T: A | B] = int | str\nY: t.TypeAlias = int | 'Z'", &[]);
    check("while a < b + 1:\n    a = a + c", &["+ => -"]);
}

#[test]
fn a_pragma_silences_its_line_or_the_statement_that_it_begins_or_ends() {
    check(
        "a = 1  # pragma: no mutate\nb = 2\nc = 3 #pragma: no cover, no mutate\nd = 4  # no mutate",
        &["2 => 42", "4 => 42"],
    );
    check("a = [\n  1,  # pragma: no mutate\n  2,\n]", &["2 => 42"]);
    check("a = [  # pragma: no mutate\n  1,\n]\nb = [\n  2,\n]  # pragma: no mutate", &[]);
    check("if a < 1:  # pragma: no mutate\n    b = 2", &["2 => 42"]);
    check("f(1, '# pragma: no mutate')", &["1 => 42", "'# pragma: no mutate' => \"\""]);
}

/// Parsing the file again for each mutant would take hours here.
#[test]
fn a_long_table_gets_all_its_mutants() {
    let rows: String = (100..20_100).map(|row| format!("    'k{row}': {row},\n")).collect();
    assert_eq!(edits(&format!("TABLE = {{\n{rows}}}\n"), EVERY_LINE, &all_operators()).len(), 40_000);
}

#[test]
fn the_further_operators() {
    let source = "def f():\n    if not a or b <= c: return True\n    return None\n    return x";
    let found = edits(source, EVERY_LINE, &all_operators()[4..]);
    assert_eq!(found, ["not  => ", "or => and", "<= => <", "True => False", "x => None"]);
}

#[test]
fn a_site_counts_if_any_of_its_lines_changed() {
    let source = "a = 1\nb = ('x'\n     'y')\nc = 3\n";
    let mutants = Mutant::in_file("m.py", source.into(), &[3..4, 4..4], &basic_operators());
    let [mutant] = &mutants[..] else { panic!("{mutants:?}") };
    assert_eq!(mutant.line(), 3);
    assert_eq!(mutant.diff(), "-b = ('x'\n-     'y')\n+b = (\"\")\n");
}

#[test]
fn every_way_of_saving_a_file_is_kept() {
    for (before, after) in [
        (&b"\xef\xbb\xbfs = '\xc3\xa9'; n = "[..], &b"\r\n\r\n"[..]),
        (b"# coding: latin-1\r\n# \xe9\r\ns = '\xe9\xe8'; n = ", b" # \xe0"),
        // The second byte of this character is a backslash.
        (b"# coding: shift_jis\ns = '\x95\x5c'; n = ", b"\n"),
        (b"s = 'a'\r\x0cif s:\r\tn = ", b"\r"),
    ] {
        let stored = [before, b"7", after].concat();
        let mutants = Mutant::in_file("m.py", stored, EVERY_LINE, &basic_operators());
        assert_eq!(mutants.len(), 2);
        assert_eq!(mutants[1].apply(), [before, b"42", after].concat());
    }
}

#[test]
fn broken_binary_and_deeply_nested_files_are_ordinary_input() {
    check("def f(:\n    pass\n\nx = 1\n", &["1 => 42"]);
    check("\0\0x = 1", &[]);
    check(&format!("{}1{}", "(".repeat(5000), ")".repeat(5000)), &["1 => 42"]);
}

#[test]
fn a_custom_operator_is_held_to_the_same_rules() {
    struct Odd;
    impl Operator for Odd {
        fn name(&self) -> &str {
            "odd"
        }
        fn replacements(&self, kind: SiteKind, text: &str) -> Vec<String> {
            let proposals = [text, "(", "'é'", "-1"].map(String::from);
            if kind == SiteKind::Number { proposals.into() } else { Vec::new() }
        }
    }
    assert_eq!(edits("x: T[2] = 1\n", EVERY_LINE, &[Arc::new(Odd)]), ["1 => -1"]);
}

fn expression() -> impl Strategy<Value = String> {
    let leaves = [
        "x",
        "1",
        ".5",
        "1.5.real",
        "0x_f",
        "2j",
        "'é'",
        "b'a' b'b'",
        "r'''a\nb'''",
        "f'{x + 1!r:>3}'",
        "f\"{x['k']}\"",
        "('a' # c\n 'b')",
        "-x",
        "[1][0:2]",
        "{'k': 1}",
        "f(*x, **x)",
    ];
    let forms = [
        "(@ + @)",
        "(@**@)",
        "(@ // @ % @)",
        "(@|@ <<@)",
        "((@)if(@)<(@)else(@))",
        "(not(@))",
        "(not\n @ and @ or @)",
        "(@ <= @ > @)",
        "[@ for x in @ if @ is not @]",
        "(lambda y=@: @)",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(String::from).prop_recursive(3, 12, 4, move |inner| {
        (prop::sample::select(forms.to_vec()), prop::collection::vec(inner, 4))
            .prop_map(|(form, parts)| fill(form, &parts))
    })
}

fn fill(form: &str, parts: &[String]) -> String {
    parts.iter().fold(form.to_owned(), |form, part| form.replacen('@', part, 1))
}

fn module() -> impl Strategy<Value = String> {
    let forms = [
        "y = @\n",
        "if(@)==@: pass\nelif not @ in @: pass\n",
        "def g(a: int | None = @):\n    'doc'\n    return(@)\n",
        "def h():\n    return @, \\\n  @\n",
        "while @: assert @, @\n",
        "match @:\n    case 1 + 2j | -3 | 'a' | {'a': 1, '': 2} if @ > @: pass\n",
    ];
    let statement = (prop::sample::select(forms.to_vec()), prop::collection::vec(expression(), 4));
    prop::collection::vec(statement.prop_map(|(form, parts)| fill(form, &parts)), 1..4)
        .prop_map(|statements| statements.concat())
}

#[test]
fn every_mutant_compiles_differs_and_touches_a_changed_line() {
    let mut runner = TestRunner::deterministic();
    let mut pairs = Vec::new();
    for _ in 0..120 {
        let case = (module(), any::<bool>(), 1..4u32, 1..8u32).new_tree(&mut runner).unwrap();
        let (source, crlf, first, count) = case.current();
        let source = if crlf { source.replace('\n', "\r\n") } else { source };
        let changed = first..first + count;
        let lines = std::slice::from_ref(&changed);
        for mutant in Mutant::in_file("m.py", source.clone().into(), lines, &all_operators()) {
            let (bytes, mutated) = (mutant.bytes(), String::from_utf8(mutant.apply()).unwrap());
            assert_eq!(source[bytes.clone()].replace('\r', ""), mutant.original());
            let line_of = |at: usize| source[..at].matches('\n').count() as u32 + 1;
            assert!(changed.contains(&mutant.line()));
            assert!((line_of(bytes.start)..=line_of(bytes.end)).contains(&mutant.line()));
            pairs.push((source.clone(), mutated));
        }
    }
    assert!(pairs.len() > 1000, "{}", pairs.len());

    // Python's own compiler is the judge.
    let script = "import ast, json, sys
for old, new in json.loads(sys.stdin.buffer.read()):
    compile(new, new, 'exec')
    assert ast.dump(ast.parse(old)) != ast.dump(ast.parse(new)), new";
    let mut python = Command::new(common::python());
    let mut judge = python.args(["-Wignore", "-c", script]).stdin(Stdio::piped()).spawn().unwrap();
    judge.stdin.take().unwrap().write_all(&serde_json::to_vec(&pairs).unwrap()).unwrap();
    assert!(judge.wait().unwrap().success());
}
