//! Turns the tests that are to be skipped into a pattern of titles, or finds that their file need not be loaded.

use rtp_core::{DefinitionRole, Snapshot, SourceFile, TestCase};

use crate::javascript::calls::{self, Call};
use crate::javascript::titles::Title;
use crate::javascript::{EXTENSIONS, grammar_for, stem_of};
use crate::paths::{folder_of, join};
use crate::syntax::{Visit, children, walk};

/// Objects whose methods make no tests.
const HARMLESS_OBJECTS: [&str; 9] =
    ["assert", "console", "expect", "jest", "mock", "Object", "process", "vi", "vitest"];
/// Methods of arrays that make tests only through a function that they are given.
const LOOPS: [&str; 2] = ["forEach", "map"];

/// A regular expression of JavaScript for a test's titles, with spaces between them. All tests match it but `skipped`.
/// `is_all` says that the file has no other tests than the source shows.
pub(super) fn pattern(kept: &[&TestCase], skipped: &[&TestCase], is_all: bool) -> String {
    let any = |tests: &[&TestCase], pattern_of: fn(&TestCase) -> Option<String>| {
        let patterns = Vec::from_iter(tests.iter().filter_map(|test| pattern_of(test)));
        if patterns.is_empty() { "[]".to_owned() } else { format!(r"\s?(?:{})$", patterns.join("|")) }
    };
    let exact = |test: &TestCase| Some(joined(test, r"\s"));
    let fixed = |test: &TestCase| is_fixed(test).then(|| joined(test, r"\s"));
    // A function that makes tests may be called inside groups, which their source does not show.
    let loose = |test: &TestCase| Some(format!(r"(?:[^]*\s)?{}", joined(test, r"\s(?:[^]*\s)?")));
    let (keep, skip) = (any(kept, exact), any(skipped, fixed));
    if is_all {
        format!("^(?:(?={keep})|(?!{skip})(?:(?={})|(?!{})))", any(kept, loose), any(skipped, loose))
    } else {
        // A title with a placeholder could be that of a test which rtp does not know.
        format!("^(?:(?={keep})|(?!{skip}))")
    }
}

/// The titles of its groups and its own.
pub(super) fn titles(test: &TestCase) -> Vec<&str> {
    let mut titles = Vec::from_iter(test.definition().names_outward());
    titles.reverse();
    titles
}

/// Whether the source has its titles in full.
pub(super) fn is_fixed(test: &TestCase) -> bool {
    titles(test).into_iter().all(|title| Title::of(title).is_fixed())
}

fn joined(test: &TestCase, separator: &str) -> String {
    Vec::from_iter(titles(test).into_iter().map(|title| Title::of(title).pattern())).join(separator)
}

/// Whether the file can have no other tests than its source shows: outside of them it calls nothing that could make one.
pub(super) fn shows_all_tests(file: &SourceFile, snapshot: &Snapshot) -> bool {
    let tree = grammar_for(file.path()).parse(file.text());
    let Some(root) = tree.as_ref().map(|tree| tree.root_node()).filter(|root| !root.has_error()) else { return false };
    let (mut is_sure, mut test_end) = (true, 0);
    walk(root, file.text(), |visit| {
        match visit.kind {
            _ if visit.at() < test_end => return false,
            "call_expression" => match calls::of(visit) {
                Some(Call::Test(_) | Call::Hook(_)) => test_end = visit.node.end_byte(),
                Some(Call::Group(_)) => is_sure &= has_own_function(visit),
                None => is_sure &= !may_make_tests(visit, file),
            },
            // A file that is imported for no name may be imported for its tests.
            "import_statement" if children(visit.node).len() == 1 => {
                is_sure &= !visit.text_in(visit.node, "source").is_some_and(|source| source.contains("./"));
            }
            _ => {}
        }
        is_sure
    });
    is_sure && !imports_tests(file, snapshot)
}

/// Whether a call is given a function that is written in it.
fn has_own_function(visit: Visit<'_, '_>) -> bool {
    let arguments = visit.node.child_by_field_name("arguments").map(children).unwrap_or_default();
    arguments.iter().any(|argument| matches!(argument.kind(), "arrow_function" | "function_expression"))
}

/// A call whose result is dropped is made for its effect. One with a title and a function has the shape of a test.
fn may_make_tests(visit: Visit<'_, '_>, file: &SourceFile) -> bool {
    let callee = visit.text_in(visit.node, "function").unwrap_or_default();
    let (object, method) = (callee.split(['.', '(']).next().unwrap_or(callee), callee.rsplit('.').next());
    if HARMLESS_OBJECTS.contains(&object) && !callee.contains(").") {
        return false;
    }
    let first = visit.node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
    if first.is_some_and(|first| matches!(first.kind(), "string" | "template_string")) && has_own_function(visit) {
        return true;
    }
    let passes_result_on = |kind: &&str| {
        matches!(*kind, "await_expression" | "binary_expression" | "ternary_expression" | "parenthesized_expression")
    };
    let user = (1..).map(|steps| visit.kind_above(steps)).find(|kind| !passes_result_on(kind));
    if !matches!(user, Some("expression_statement" | "arrow_function" | "return_statement")) {
        return false;
    }
    // What these go on to call is in this file, and is looked at by itself.
    let is_loop = method.is_some_and(|method| method == "push" || (LOOPS.contains(&method) && has_own_function(visit)));
    let is_declared_here = [format!("function {callee}("), format!("const {callee} = (")];
    !is_loop && !is_declared_here.iter().any(|declaration| file.text().contains(declaration))
}

fn imports_tests(file: &SourceFile, snapshot: &Snapshot) -> bool {
    let relative = file.imports().map(|import| import.module()).filter(|module| module.starts_with('.'));
    let mut paths = relative.map(|module| join(folder_of(file.path()), module)).flat_map(|path| {
        let stem = path.rsplit_once('.').filter(|_| stem_of(&path).is_some()).map_or(&*path, |(stem, _)| stem);
        let starts = [stem.to_owned(), join(&path, "index")];
        starts.into_iter().flat_map(|start| EXTENSIONS.map(|end| format!("{start}.{end}")))
    });
    let has_tests = |other: &SourceFile| other.definitions().any(|it| it.role() == Some(DefinitionRole::Test));
    paths.any(|path| path != file.path() && snapshot.file(&path).is_some_and(has_tests))
}
