//! Finds the names that Python code uses, and what its imported names stand for.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use crate::tree::{descendants, parts};

/// What each imported name stands for, as a dotted path.
pub(super) type Imports<'a> = HashMap<&'a str, String>;

/// The identifiers below `node` that name a variable, and not an attribute or a parameter of something else.
pub(super) fn names(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut others = HashSet::new();
    descendants(node).filter(move |node| {
        let own = match node.kind() {
            "attribute" => node.child_by_field_name("attribute").into_iter().collect(),
            "keyword_argument" => node.child_by_field_name("name").into_iter().collect(),
            "dotted_name" => parts(*node).into_iter().skip(1).collect(),
            _ => Vec::new(),
        };
        others.extend(own.iter().map(Node::id));
        node.kind() == "identifier" && !others.contains(&node.id())
    })
}

pub(super) fn imports<'a>(root: Node<'_>, text: &'a str) -> Imports<'a> {
    let code = |node: Node<'_>| &text[node.byte_range()];
    let mut imports = Imports::new();
    for statement in parts(root) {
        if matches!(statement.kind(), "import_statement" | "import_from_statement") {
            let from = statement.child_by_field_name("module_name").map(|module| format!("{}.", code(module)));
            for name in statement.children_by_field_name("name", &mut statement.walk()) {
                let (path, alias) = (name.child_by_field_name("name"), name.child_by_field_name("alias"));
                let path = format!("{}{}", from.as_deref().unwrap_or(""), code(path.unwrap_or(name)));
                imports.insert(code(alias.unwrap_or(name)), path);
            }
        // Pynguin writes `version_ = sys.modules["semver.version"]`.
        } else if let Some((name, module)) = code(statement).split_once(" = sys.modules[") {
            imports.insert(name, module.trim_matches(['"', '\'', ']']).to_owned());
        }
    }
    imports
}
