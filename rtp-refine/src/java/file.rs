//! Finds the tests of a Java file, and the names that are taken.

use tree_sitter::{Node, Tree};

use super::body;
use crate::language::{Test, TestFile};
use crate::source::contains;
use crate::tree::{self, descendants, parts};

pub(super) fn grammar() -> tree_sitter::Language {
    tree_sitter_java::LANGUAGE.into()
}

/// What the head of a file says about how its tests are run.
#[derive(Default)]
pub(super) struct Head {
    pub package: String,
    /// Whether its tests are JUnit 5's.
    pub jupiter: bool,
    /// Whether its assertions are JUnit 4's, which take their message first. EvoSuite's users mix the two.
    pub message_first: bool,
}

impl Head {
    pub fn of(text: &str) -> Self {
        tree::parse(&grammar(), text).map(|tree| Self::read(&tree, text)).unwrap_or_default()
    }

    fn read(tree: &Tree, text: &str) -> Self {
        let declared = |kind: &'static str| {
            let declarations = parts(tree.root_node()).into_iter().filter(move |node| node.kind() == kind);
            let is_name = |node: &Node<'_>| node.kind().ends_with("identifier");
            declarations.filter_map(move |node| Some(&text[parts(node).into_iter().find(is_name)?.byte_range()]))
        };
        let imports = |prefix: &str| declared("import_declaration").any(|name| name.starts_with(prefix));
        Self {
            package: declared("package_declaration").next().unwrap_or_default().to_owned(),
            jupiter: !imports("org.junit.Test") && text.contains("org.junit.jupiter"),
            message_first: imports("org.junit.Assert") || !imports("org.junit.jupiter"),
        }
    }
}

pub(super) fn parse(text: &str) -> Result<TestFile, usize> {
    let tree = tree::parse(&grammar(), text).ok_or(1_usize)?;
    let root = tree.root_node();
    if let Some(line) = tree::first_error(root) {
        return Err(line);
    }
    let head = Head::read(&tree, text);
    let mut file = TestFile::default();
    collect(root, text, &head, &mut Vec::new(), &mut file.tests);

    // Every name is taken but those of the tests and their variables, and the members of other objects.
    let mut tests = file.tests.iter().peekable();
    let is_name = |node: &Node<'_>| matches!(node.kind(), "identifier" | "type_identifier");
    for node in descendants(root).filter(is_name).filter(|node| !body::is_member(*node)) {
        let span = node.byte_range();
        while tests.next_if(|test| test.span.end <= span.start).is_some() {}
        let test = tests.peek().filter(|test| contains(&test.span, &span));
        let is_free = |test: &&Test| test.name == span || test.variables.iter().any(|own| own.uses.contains(&span));
        if !test.is_some_and(is_free) && !is_imported_package(node) {
            file.reserved.insert(text[span].to_owned());
        }
    }
    file.reserved.extend(OBJECT_METHODS.map(str::to_owned));
    Ok(file)
}

const OBJECT_METHODS: [&str; 5] = ["clone", "finalize", "notify", "wait", "toString"];

/// The `owner` in `import shop.owner.Owner;` hides nothing.
fn is_imported_package(node: Node<'_>) -> bool {
    let outer =
        std::iter::successors(node.parent(), Node::parent).take_while(|outer| outer.kind() == "scoped_identifier");
    outer.last().and_then(|name| Some((name, name.parent()?))).is_some_and(|(name, declaration)| {
        declaration.kind() == "package_declaration"
            || declaration.kind() == "import_declaration" && name.end_byte() != node.end_byte()
    })
}

fn collect(scope: Node<'_>, text: &str, head: &Head, classes: &mut Vec<String>, tests: &mut Vec<Test>) {
    for member in parts(scope) {
        let (Some(name), Some(inside)) = (member.child_by_field_name("name"), member.child_by_field_name("body"))
        else {
            continue;
        };
        if member.kind() == "class_declaration" {
            classes.push(text[name.byte_range()].to_owned());
            collect(inside, text, head, classes, tests);
            classes.pop();
        } else if let Some(annotation) = test_annotation(member, text).filter(|_| !classes.is_empty()) {
            let start = member.start_byte() - tree::indentation(text, member.start_byte()).map_or(0, str::len);
            let mut test = body::read(inside, text, head.message_first);
            test.span = start..member.end_byte();
            test.name = name.byte_range();
            test.classes = classes.clone();
            if let Some(expected) = body::class_literal(annotation, text) {
                test.raises = Some(expected);
                test.assertions += 1;
            }
            tests.push(test);
        }
    }
}

/// The `@Test` of a method that JUnit can call without arguments.
fn test_annotation<'a>(member: Node<'a>, text: &str) -> Option<Node<'a>> {
    if member.kind() != "method_declaration" || !parts(member.child_by_field_name("parameters")?).is_empty() {
        return None;
    }
    let modifiers = parts(member).into_iter().find(|part| part.kind() == "modifiers")?;
    let is_test = |name: Node<'_>| text[name.byte_range()].rsplit('.').next() == Some("Test");
    parts(modifiers).into_iter().find(|annotation| annotation.child_by_field_name("name").is_some_and(is_test))
}
