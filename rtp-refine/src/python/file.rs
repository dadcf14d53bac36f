//! Finds a file's tests, and the names that are taken.

use std::collections::HashSet;

use tree_sitter::Node;

use super::body;
use super::names::{Imports, imports, names};
use crate::language::{Test, TestFile, Variable};
use crate::tree::parts;

/// Built-in names that would be tempting for a variable.
const BUILT_IN: &str = "all any bool bytes complex dict dir filter float format hash id input int iter len list map \
    max min next object open property range repr reversed set slice sorted str sum tuple";

pub(super) fn read(root: Node<'_>, text: &str) -> TestFile {
    let imports = imports(root, text);
    let mut tests = Vec::new();
    find_tests(root, &mut Vec::new(), text, &imports, &mut tests);
    // Of two definitions with one name, only the last exists.
    let mut seen = HashSet::new();
    tests.reverse();
    tests.retain(|test| seen.insert((test.classes.clone(), &text[test.name.clone()])));
    tests.reverse();

    let variables = tests.iter().flat_map(|test| &test.variables);
    let local: HashSet<usize> = variables.flat_map(|variable| &variable.uses).map(|span| span.start).collect();
    let free: Vec<Node<'_>> = names(root).filter(|name| !local.contains(&name.start_byte())).collect();
    let reserved = free.iter().map(|name| &text[name.byte_range()]).chain(BUILT_IN.split(' '));

    let is_numbered = |name: &str| name.strip_prefix("module_").is_some_and(|number| number.parse::<u32>().is_ok());
    let mut aliases: Vec<Variable> = (imports.iter().filter(|(name, path)| is_numbered(name) && *name != path))
        .map(|(name, path)| Variable {
            uses: free.iter().map(Node::byte_range).filter(|span| &text[span.clone()] == *name).collect(),
            type_name: path.rsplit('.').next().map(str::to_owned),
            ..Variable::default()
        })
        .collect();
    aliases.sort_by_key(|alias| alias.uses.first().map(|span| span.start));
    TestFile { reserved: reserved.map(str::to_owned).collect(), tests, aliases }
}

fn find_tests(block: Node<'_>, classes: &mut Vec<String>, text: &str, imports: &Imports<'_>, tests: &mut Vec<Test>) {
    for whole in parts(block) {
        let definition = whole.child_by_field_name("definition").unwrap_or(whole);
        let (Some(name), Some(inside)) =
            (definition.child_by_field_name("name"), definition.child_by_field_name("body"))
        else {
            continue;
        };
        let is_fixture = text[whole.start_byte()..definition.start_byte()].contains(".fixture");
        if definition.kind() == "class_definition" {
            classes.push(text[name.byte_range()].to_owned());
            find_tests(inside, classes, text, imports, tests);
            classes.pop();
        } else if text[name.byte_range()].starts_with("test") && !is_fixture {
            let span = crate::tree::line_start(text, whole.start_byte())..whole.end_byte();
            let test = Test { span, name: name.byte_range(), classes: classes.clone(), ..Test::default() };
            tests.push(body::read(test, definition, inside, text, imports));
        }
    }
}
