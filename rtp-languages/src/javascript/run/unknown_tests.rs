//! Finds whether a file may have tests that its source does not show. If it has none, a limit need not load it.

use std::collections::{HashMap, HashSet};

use rtp_core::{Access, DefinitionRole, Snapshot, SourceFile};
use tree_sitter::Node;

use crate::javascript::calls::{self, Call};
use crate::javascript::{EXTENSIONS, grammar_for, stem_of};
use crate::paths::{folder_of, join};
use crate::syntax::{Visit, children, walk};

/// Objects whose methods make no tests.
const HARMLESS_OBJECTS: [&str; 9] =
    ["assert", "console", "expect", "jest", "mock", "Object", "process", "vi", "vitest"];
/// Methods of arrays that make tests only through a function that they are given.
const LOOPS: [&str; 2] = ["forEach", "map"];

/// What a function does outside of tests and their hooks. The file's own statements count as one without a name.
#[derive(Default)]
struct Body<'a> {
    mentions: Vec<&'a str>,
    /// What it calls for the effect, which may be to make a test.
    callees: Vec<&'a str>,
    is_doubtful: bool,
}

/// Whether the file can have no other tests than its source shows: while it loads, it calls nothing that could make one.
pub(super) fn shows_all_tests(file: &SourceFile, snapshot: &Snapshot) -> bool {
    let tree = grammar_for(file.path()).parse(file.text());
    let Some(root) = tree.as_ref().map(|tree| tree.root_node()).filter(|root| !root.has_error()) else { return false };
    let bodies = bodies(root, file.text());
    let is_harmless = |callee: &&str| bodies.contains_key(callee) || is_product_code(callee, file, snapshot);
    let (mut reached, mut waiting) = (HashSet::new(), vec![""]);
    while let Some(name) = waiting.pop() {
        let Some(body) = bodies.get(name).filter(|_| reached.insert(name)) else { continue };
        if body.is_doubtful || !body.callees.iter().all(is_harmless) {
            return false;
        }
        waiting.extend(&body.mentions);
    }
    !imports_tests(file, snapshot)
}

/// By their names. Functions with the same name count as one.
fn bodies<'a>(root: Node<'a>, text: &'a str) -> HashMap<&'a str, Body<'a>> {
    let (mut bodies, mut open) = (HashMap::<&str, Body<'_>>::new(), Vec::<(usize, &str)>::new());
    walk(root, text, |visit| {
        while open.pop_if(|(end, _)| *end <= visit.at()).is_some() {}
        open.extend(function_name(visit).map(|name| (visit.node.end_byte(), name)));
        let body = bodies.entry(open.last().map_or("", |(_, name)| name)).or_default();
        match visit.kind {
            "call_expression" => match calls::of_the_runner(visit) {
                Some(Call::Test(_) | Call::Hook(_)) => return false,
                Some(Call::Group(_)) => body.is_doubtful |= !has_own_function(visit),
                None => note_call(visit, body),
            },
            // A file that is imported for no name may be imported for its tests.
            "import_statement" if children(visit.node).len() == 1 => {
                body.is_doubtful |= visit.text_in(visit.node, "source").is_some_and(|source| source.contains("./"));
            }
            kind if kind.ends_with("identifier") && !matches!(visit.field, "name" | "key") => {
                body.mentions.push(visit.text());
            }
            _ => {}
        }
        true
    });
    bodies
}

fn function_name<'a>(visit: Visit<'_, 'a>) -> Option<&'a str> {
    match (visit.kind, visit.kind_above(1)) {
        ("function_declaration" | "method_definition", _) => visit.name(),
        ("arrow_function" | "function_expression", "variable_declarator") => visit.text_in(visit.above(1)?, "name"),
        ("arrow_function" | "function_expression", "pair") => visit.text_in(visit.above(1)?, "key"),
        _ => None,
    }
}

/// Whether a call is given a function that is written in it.
fn has_own_function(visit: Visit<'_, '_>) -> bool {
    let arguments = visit.node.child_by_field_name("arguments").map(children).unwrap_or_default();
    arguments.iter().any(|argument| matches!(argument.kind(), "arrow_function" | "function_expression"))
}

/// A call whose result is dropped is made for its effect. One with a title and a function has the shape of a test.
fn note_call<'a>(visit: Visit<'_, 'a>, body: &mut Body<'a>) {
    let callee = visit.text_in(visit.node, "function").unwrap_or_default();
    let (object, method) = (callee.split('.').next().unwrap_or(callee), callee.rsplit('.').next().unwrap_or(callee));
    if HARMLESS_OBJECTS.contains(&object) && !callee.contains(").") {
        return;
    }
    let first = visit.node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
    let has_title = first.is_some_and(|first| matches!(first.kind(), "string" | "template_string"));
    let passes_result_on = |kind: &&str| {
        matches!(*kind, "await_expression" | "binary_expression" | "ternary_expression" | "parenthesized_expression")
    };
    let user = (1..).map(|steps| visit.kind_above(steps)).find(|kind| !passes_result_on(kind));
    let is_dropped = matches!(user, Some("expression_statement" | "arrow_function" | "return_statement"));
    let is_loop = method == "push" || (LOOPS.contains(&method) && has_own_function(visit));
    if (has_title && has_own_function(visit)) || (is_dropped && !is_loop) {
        body.callees.push(callee);
    }
}

/// Whether `callee` is defined in a file of the project that has nothing to do with tests.
fn is_product_code(callee: &str, file: &SourceFile, snapshot: &Snapshot) -> bool {
    snapshot.resolve(file, callee).is_some_and(|definition| {
        let home = definition.file();
        let calls = |name: &str| home.references(name).any(|it| matches!(it.access(), Access::Bare));
        !snapshot.is_test_code(home.path()) && !["it", "test", "describe"].into_iter().any(calls)
    })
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
