//! What a confidence level keeps, with no records, in JavaScript and Java.

#![cfg(all(feature = "javascript", feature = "java", feature = "bm25", feature = "reach", feature = "trace"))]

use rtp::{Cancel, Change, Languages, Prepare, Query, Ranking, ScorerOptions, Workspace};

/// Ranks a project of `files` and of many unrelated tests, after `old` has become `new` in the first file.
fn rank(files: &[(&str, &str)], old: &str, new: &str) -> Ranking {
    let mut workspace = Languages::named(&["javascript", "java"]).unwrap().apply(Workspace::in_memory());
    workspace.set_buffer("package.json", r#"{ "devDependencies": { "vitest": "4" } }"#);
    for number in 0..60 {
        let text =
            format!("import {{ test }} from 'vitest';\nimport fs from 'fs';\ntest('other {number}', () => {{}});\n");
        workspace.set_buffer(&format!("test/other{number}.test.ts"), text);
    }
    files.iter().for_each(|(path, text)| workspace.set_buffer(path, *text));
    let ((path, before), after) = (files[0], files[0].1.replace(old, new));
    workspace.set_buffer(path, &after);
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let change = snapshot.outline_change(Change::from_texts([(path, Some(before), Some(after.as_str()))]));
    let (mut scorer, candidates) = (rtp::scorer("auto", &ScorerOptions::new()).unwrap(), snapshot.candidates());
    scorer.prepare(&Prepare::new(&snapshot)).unwrap();
    Ranking::new(&scorer, &Query::new(&snapshot, &change, &candidates).with_subset()).unwrap()
}

/// Those that even a low level needs.
fn needed(ranking: &Ranking) -> Vec<&str> {
    assert_eq!(ranking.doubt(), None);
    ranking.entries().iter().filter(|entry| entry.is_needed_at(0.5)).map(|entry| entry.id()).collect()
}

const TAX: (&str, &str) = ("src/tax.ts", "export function levy() { return 1; }\n");
const TEST: (&str, &str) = ("test/tax.test.ts", "import { levy } from '../src/tax';\ntest('levy', () => levy());\n");

#[test]
fn code_that_the_settings_load_for_every_test_needs_them_all() {
    assert_eq!(needed(&rank(&[TAX, TEST], "1", "2")), ["test/tax.test.ts::levy"]);
    for settings in [
        ("vitest.config.ts", "export default { test: { setupFiles: [\n  './a.ts',\n  './boot.ts',\n], x: 1 } };"),
        ("jest.config.json", r#"{ "setupFilesAfterEnv": ["<rootDir>/boot"] }"#),
        ("package.json", r#"{ "scripts": { "test": "node --import=./boot.ts --test" } }"#),
    ] {
        for boot in ["import './src/tax';", "require('./src/tax');"] {
            let ranking = rank(&[TAX, TEST, settings, ("boot.ts", boot)], "1", "2");
            assert_eq!(ranking.doubt(), Some("the test settings load src/tax.ts for every test"), "{settings:?}");
        }
    }
    let alias = ("vite.config.ts", "export default { setupFiles: [], alias: { tax: './src/tax.ts' } };");
    assert_eq!(rank(&[TAX, TEST, alias], "1", "2").doubt(), None);
}

#[test]
fn a_test_is_kept_for_as_long_as_its_import_cannot_be_followed() {
    let hidden = ("test/z.test.ts", "import { other } from '#lib/other';\ntest('z', () => other());\n");
    let other = ("src/other.ts", "export function other() {}\n");
    assert!(needed(&rank(&[TAX, TEST, hidden, other], "1", "2")).contains(&"test/z.test.ts::z"));
    let paths = ("tsconfig.json", r##"{ "compilerOptions": { "paths": { "#lib/*": ["./src/*"] } } }"##);
    assert_eq!(needed(&rank(&[TAX, TEST, hidden, other, paths], "1", "2")), ["test/tax.test.ts::levy"]);
}

#[test]
fn an_annotation_of_a_class_keeps_its_tests_and_one_of_a_package_none() {
    let methods = String::from_iter((0..40).map(|number| format!("  @Test void check{number}() {{}}\n")));
    let class = format!("package shop;\n@Timeout(10)\nclass CartTest {{\n{methods}}}\n");
    let class = ("src/test/java/shop/CartTest.java", class.as_str());
    assert_eq!(needed(&rank(&[class], "(10)", "(1)")).iter().filter(|id| id.contains("CartTest")).count(), 40);
    let package = ("src/main/java/shop/package-info.java", "@Generated\npackage shop;\n");
    assert!(needed(&rank(&[package, class], "Generated", "Deprecated")).len() < 40);
}
