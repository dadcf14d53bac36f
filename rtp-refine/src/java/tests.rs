//! Java as the pipeline sees it. The tests that compile need a JDK, and Debian's JUnit and JaCoCo.

use std::process::Command;
use std::time::Duration;

use super::Java;
use crate::Options;
use crate::language::{Language, Outcome, Setup, Span, Trial};
use crate::literal::Literal;
use crate::source::Parsed;

fn file(body: &str) -> Parsed {
    let head = "import org.junit.Test;\nimport static org.junit.Assert.*;\nimport shop.owner.Owner;\n";
    Parsed::new(&Java, format!("{head}public class T {{\n  @Test public void test0() {{\n{body}\n  }}\n}}\n")).unwrap()
}

fn text(text: &str) -> Literal {
    Literal::Text(text.to_owned())
}

#[test]
fn inputs_are_found_through_casts_boxes_constants_and_arrays() {
    let parsed = file(
        r#"Owner owner0 = new Owner("a", (String) null);
        String string0 = "b";
        Object object0 = "not a constant";
        Integer integer0 = new Integer((-3));
        owner0.set(string0, object0, integer0, (byte) 4, new int[] {5});
        Owner.of(integer0, string0).next(0x10);
        assertEquals("message", 6L, owner0.get('c'));"#,
    );
    let test = &parsed.file.tests[0];
    let inputs: Vec<_> = test
        .inputs
        .iter()
        .map(|input| {
            format!("{} {} {:?} {}", parsed.at(&input.span), test.calls[input.call].name, input.slot, input.value)
        })
        .collect();
    let expected = [
        r#""a" Owner Position(0) "a""#,
        "(-3) set Position(2) -3",
        r#"string0 set Position(0) "b""#,
        "(byte) 4 set Position(3) 4",
        "5 set Position(4) 5",
        r#"string0 of Position(1) "b""#,
        r#"'c' get Position(0) "c""#,
    ];
    assert_eq!(inputs, expected);
    let owners: Vec<_> = test.calls.iter().map(|call| call.owner.as_deref()).collect();
    assert_eq!(owners, [None, Some("Owner"), None, Some("Owner"), Some("Owner")]);
    let [expectation] = test.expectations.as_slice() else { panic!("one expectation") };
    assert_eq!((parsed.at(&expectation.expected), parsed.at(&expectation.actual)), ("6L", "owner0.get('c')"));
}

#[test]
fn a_variable_is_not_a_member_of_the_same_name_and_other_names_are_taken() {
    let parsed = file(
        r#"int size = limit;
        size++;
        try { list.size(size, list.size); fail("no"); } catch (java.io.IOException e) { verifyException("x", e); }"#,
    );
    let test = &parsed.file.tests[0];
    let before = |span: &Span| &parsed.text[span.start - 1..span.start];
    assert_eq!(test.variables[0].uses.iter().map(before).collect::<Vec<_>>(), [" ", " ", "("]);
    assert_eq!((test.raises.as_deref(), test.assertions, test.inputs.len()), (Some("IOException"), 2, 0));
    let taken = ["limit", "e", "Owner", "owner", "size", "test0"].map(|name| parsed.file.reserved.contains(name));
    assert_eq!(taken, [true, true, true, false, false, false]);
}

#[test]
fn a_new_literal_has_the_type_of_the_old_one() {
    let cases = [
        (Literal::Int(7), "(-1L)", Some("7L")),
        (Literal::Int(-7), "(Integer) 1", Some("(Integer) (-7)")),
        (Literal::Int(200), "(byte)1", None),
        (Literal::Int(1 << 40), "1", None),
        (Literal::Int(2), "0.5F", Some("2.0F")),
        (Literal::Float(1e300), "0.5F", None),
        (Literal::Float(2.5), "1", None),
        (Literal::Bool(false), "(true)", Some("false")),
        (text("'"), "'a'", Some(r"'\''")),
        (text("ab"), "'a'", None),
        (text("a"), "1", None),
        (text("\"\\u000a\né"), "(Object) \"(x)\"", Some(r#"(Object) "\"\\u000a\n\u00e9""#)),
    ];
    for (value, replaced, expected) in cases {
        assert_eq!(Java.literal(&value, replaced).as_deref(), expected, "{value} for {replaced}");
    }
    assert_eq!(Java.comment(r"a\u000a b();"), r"// a\ u000a b();");
}

#[test]
fn any_text_is_read_back_as_it_was_written() {
    let mut random = fastrand::Rng::with_seed(1);
    let letters: Vec<char> = "\\u0022a'\"\n\r\t\0\u{7f}é😀*/".chars().collect();
    for _ in 0..200 {
        let value = Literal::Text((0..random.usize(..12)).map(|_| letters[random.usize(..letters.len())]).collect());
        let parsed = file(&format!("f({});", Java.literal(&value, "\"\"").unwrap()));
        assert_eq!(parsed.file.tests[0].inputs[0].value, value);
    }
}

#[test]
#[ignore = "needs a JDK, JUnit 4 and JaCoCo"]
fn a_trial_that_does_not_compile_hangs_or_exits_spoils_no_other() {
    let root = tempfile::tempdir().unwrap();
    let owner = "package shop.owner; public class Owner { static int made; \
        public int count(int age) { return age < 18 ? -1 : ++made; } }";
    std::fs::write(root.path().join("Owner.java"), owner).unwrap();
    assert!(Command::new("javac").args(["-d", "out", "Owner.java"]).current_dir(&root).status().unwrap().success());
    let parsed = file("assertEquals(1, new Owner().count(40));");
    let classpath = Some("out:/usr/share/java/junit4.jar".to_owned());
    let options = Options { classpath, patience: Duration::from_secs(15), ..Options::default() };
    let setup = Setup { root: root.path(), path: "T.java", text: &parsed.text, file: &parsed.file, options: &options };
    let mut guard = Java.guard(&setup).unwrap().unwrap();

    let bodies = [
        "assertEquals(1, new Owner().count(40)); new java.io.File(\"Owner.java\").delete();",
        "missing();",
        "int unset; new Owner().count(unset);",
        "while (true) {}",
        "System.exit(0);",
        "assertEquals(1, new Owner().count(3));",
        &format!("assertTrue(new java.io.File(\"Owner.java\").exists()); {}", Java.probe(4, "new Owner().count(50)")),
    ];
    let trials = bodies.map(|body| Trial { test: 0, code: file(body).code(0).to_owned() });
    let observed = guard.run(&trials, None).unwrap();
    let outcomes: Vec<_> = observed.iter().map(|observation| format!("{:?}", observation.outcome)).collect();
    let expected = ["Passed", "not compile", "not compile", "takes longer", "ends the JVM", "AssertionError", "Passed"];
    assert!(outcomes.iter().zip(expected).all(|(outcome, part)| outcome.contains(part)), "{outcomes:?}");
    assert_eq!(observed[6].seen, [(4, Some(Literal::Int(1)))]);
    assert!(observed[0].branches == observed[6].branches && observed[0].branches != observed[5].branches);
    assert!(observed[0].limits.contains(&18.0));
    assert_eq!(guard.run_file(&parsed.text, &parsed.file).unwrap(), [Outcome::Passed]);
    assert!(root.path().join("Owner.java").exists());
}
