//! Syntax errors in changed files.

use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use rtp_core::{Change, Language, Python, Workspace};

fn error(text: &str) -> Option<(u32, String)> {
    Python::new().syntax_error("m.py", text)
}

#[test]
fn ordinary_errors_are_found_on_their_line() {
    for (text, line, message) in [
        ("x = 1\ndef f(:\n    pass\n", 2, "`(` is never closed"),
        ("def f():\n    return 1 +\n", 2, "something is missing after `+`"),
        ("if x\n    pass\n", 1, "`if` needs a `:`"),
        ("def f(a: int) -> int\n    pass\n", 1, "`def` needs a `:`"),
        ("x = 1\nname = 'open\n", 2, "a string is never closed"),
        ("x = '''open\n\nmore\n", 1, "a string is never closed"),
        ("x = [1,\n     2\n\ndef f(): pass\n", 1, "`[` is never closed"),
        ("x = (1,\n     2]\n", 2, "`]` does not close `(`"),
        ("x = 1)\n", 1, "`)` closes nothing"),
        ("x = 1\n  y = 2\n", 2, "unexpected indentation"),
        ("if x:\ny = 2\n", 2, "an indented block is missing"),
        ("if x:\n", 1, "an indented block is missing"),
        ("if x:\n    a\n  b\n", 3, "the indentation matches no block around it"),
        ("f(\n    a\n    b,\n)\n", 3, "unexpected `b`"),
        ("f(a,, b)\n", 1, "unexpected `,`"),
        ("x = = 1\n", 1, "unexpected `=`"),
        ("if x = 1: pass\n", 1, "unexpected `=`"),
        ("print 'hello'\n", 1, "unexpected string"),
        ("x = 1\nelse:\n    pass\n", 2, "unexpected `else`"),
        ("try:\n    a\nb\n", 3, "`try` has no `except` or `finally`"),
        ("@mark\nx = 1\n", 2, "a decorator has no function or class"),
        ("x = a if b\n", 1, "`if` has no `else`"),
        ("from shop import\n", 1, "something is missing after `import`"),
        ("cart.\n", 1, "something is missing after `.`"),
        ("a\n<<<<<<< HEAD\nb\n", 2, "unexpected `<<`"),
        ("x = “a”\n", 1, "a typographic quote, dash or space stands outside a string"),
    ] {
        assert_eq!(error(text), Some((line, message.to_owned())), "{text}");
    }
}

#[test]
fn valid_code_of_any_python_3_has_none() {
    for text in [
        "lazy import json\nlazy from . import tax\nlazy = lazy + 1\n",
        "x = [*row for row in rows], {**part for part in parts}\n",
        "try:\n    a\nexcept KeyError, ValueError:\n    b\nelse:\n    c\nfinally:\n    d\n",
        "try: a\nexcept* OSError as group: b\n",
        "x = t'{a!r:>{width}}' f\"{\"a\" + f'{b=}'}\" rf'\\{c}'\n",
        "x = f'{\n    a  # it\\'s {\n}'\n",
        "type Pair[T = int, *Ts, **P] = tuple[T, *Ts]\ntype = type(x)\n",
        "class A[T: (int, str)](B, metaclass=M): x: int = 1; y: str;\n",
        "async def f(a, /, b: int = 1, *, c, **d,) -> None:\n    async with (a as b, c as d,): await {1}, await (e)\n",
        "match (a, b):\n    case {'x': -1, **rest} | [1, *_] as y if (n := 1): pass\n    case a, if b:\n        case = 1\n",
        "match = match.group(1)\nmatch[0]: int = 1\ncase(1)\n",
        "async = await = f(async=True).async\n",
        "x = 1if y else 1.e-5j + .5 + 1_0. + 0xFFor 1..real\n",
        "x[:], x[::2, ...], x[a:, :b], x[n := 1], x[lambda: 1:], x[*a]\n",
        "f = lambda: (yield), lambda a, /, *, b=lambda c,: 1: (yield from a)\n",
        "for a, in b,: continue\nelse: a, = yield\n",
        "x = [a async for a in b if c if d not in e for f in g if h is not None]\n",
        "from ... import (a as b, c,)\nfrom .a.b import *\nraise a from None\n",
        "x = (a\n@b)\n",
        "@a[0].b\n@c()\nclass D: ...\n",
        "if lambda: 1: pass\nwhile x := f(): x **= -1\n",
        "if a:\n\tb = 1 + \\\n2\n  # comment\n\x0c\nc = größe\n",
    ] {
        assert_eq!(error(text), None, "{text}");
    }
}

/// What the tests' Python prints for `code`, or `None` if that fails.
fn run_python(code: &str, argument: &Path) -> Option<String> {
    let output = Command::new(crate::against_pytest::python()).args(["-c", code]).arg(argument).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn in_the_standard_library_only_files_that_python_refuses_have_one() {
    let list = "import os, pathlib\nfor path in pathlib.Path(os.__file__).parent.rglob('*.py'): print(path)";
    let listed = run_python(list, Path::new("")).unwrap();
    let paths: Vec<_> = listed.lines().filter(|path| !path.contains("site-packages")).map(Path::new).collect();
    assert!(paths.len() > 300, "{paths:?}");
    let mut false_errors = Vec::new();
    for path in paths {
        let Some(text) = rtp_core::decode(&fs::read(path).unwrap()) else { continue };
        let parse = "import ast, sys\nast.parse(open(sys.argv[1], 'rb').read())";
        false_errors.extend(error(&text).filter(|_| run_python(parse, path).is_some()).map(|error| (path, error)));
    }
    assert_eq!(false_errors, []);
}

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn any_text_has_no_error_or_one_on_a_line_of_its_own(text in crate::chunks::soup()) {
        prop_assert!(error(&text).is_none_or(|(line, _)| (1..=text.lines().count()).contains(&(line as usize))));
    }
}

#[test]
fn only_the_new_side_of_a_change_is_checked_and_a_buffer_can_mend_it() {
    let (broken, whole) = ("RATE = 19 +\n", "RATE = 7\n");
    assert_eq!(Change::from_texts([("tax.py", Some(broken), Some(whole))]).warnings(), []);
    let saved = Change::from_texts([("tax.py", Some("RATE = 19\n"), Some(broken)), ("a.md", None, Some(broken))]);
    let warnings: Vec<_> = saved.warnings().iter().map(ToString::to_string).collect();
    assert_eq!(warnings, ["tax.py: syntax error on line 1: something is missing after `+`"]);

    let mut workspace = Workspace::in_memory();
    assert_eq!(workspace.with_buffers(&saved).unwrap().warnings(), saved.warnings());
    workspace.set_buffer("tax.py", whole);
    assert_eq!(workspace.with_buffers(&saved).unwrap().warnings(), []);
}
