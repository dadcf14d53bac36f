//! The names that ES modules and `require` bring into a file, and the further names under which it exports its own.

use rtp_core::OutlineBuilder;
use tree_sitter::Node;

use crate::syntax::{Visit, children};

/// The module of an export that only renames something of the same file.
pub(super) const OWN_FILE: &str = "";
/// What an import binds that is there only for what loading its module does.
const NO_NAME: &str = "-";
pub(super) const DEFAULT: &str = "default";

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`'])
}

/// An `import`, or the part of an `export` that declares nothing.
pub(super) fn statement(visit: Visit<'_, '_>, outline: &mut OutlineBuilder<'_>) {
    let (node, at) = (visit.node, visit.at());
    let module = visit.text_in(node, "source").map_or(OWN_FILE, unquoted);
    let is_export = visit.kind == "export_statement";
    let mut waiting = children(node);
    match waiting.len() {
        1 if is_export && module != OWN_FILE => outline.import(module, Some("*"), "*", at),
        1 if module != OWN_FILE => outline.import(module, None, NO_NAME, at),
        _ => {}
    }
    while let Some(part) = waiting.pop() {
        let last_name = || children(part).first().map_or("", |name| visit.text_of(*name));
        match part.kind() {
            "import_clause" | "named_imports" | "export_clause" => waiting.extend(children(part)),
            "identifier" if is_export => outline.import(OWN_FILE, Some(visit.text_of(part)), DEFAULT, at),
            "identifier" => outline.import(module, Some(DEFAULT), visit.text_of(part), at),
            "namespace_import" | "namespace_export" => outline.import(module, None, last_name(), at),
            "import_require_clause" => {
                outline.import(visit.text_in(part, "source").map_or("", unquoted), None, last_name(), at)
            }
            "import_specifier" | "export_specifier" => {
                let name = visit.text_in(part, "name").map_or("", unquoted);
                alias(module, name, visit.text_in(part, "alias").map_or(name, unquoted), at, outline);
            }
            "class_declaration" | "function_declaration" if visit.text().starts_with("export default") => {
                alias(OWN_FILE, visit.text_in(part, "name").unwrap_or(DEFAULT), DEFAULT, at, outline);
            }
            _ => {}
        }
    }
}

fn alias(module: &str, name: &str, binding: &str, at: usize, outline: &mut OutlineBuilder<'_>) {
    if module != OWN_FILE || name != binding {
        outline.import(module, Some(name), binding, at);
    }
}

/// The module and the member of `require("x")`, `await import("x")` or `require("x").member`.
fn required<'a>(visit: Visit<'_, 'a>, value: Node<'a>) -> Option<(&'a str, Option<&'a str>)> {
    let member = visit.text_in(value, "property");
    let value = value.child_by_field_name("object").unwrap_or(value);
    let call = if value.kind() == "await_expression" { value.named_child(0)? } else { value };
    let argument = call.child_by_field_name("arguments")?.named_child(0).filter(|it| it.kind() == "string")?;
    matches!(visit.text_in(call, "function")?, "require" | "import")
        .then(|| (unquoted(visit.text_of(argument)), member))
}

/// A `require` whose result is dropped.
pub(super) fn bare_call<'a>(visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) {
    if let Some((module, _)) = visit.node.named_child(0).and_then(|value| required(visit, value)) {
        outline.import(module, None, NO_NAME, visit.at());
    }
}

/// Whether a variable's declarator is a `require`, whose names are then noted.
pub(super) fn declarator<'a>(visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) -> bool {
    let value = visit.node.child_by_field_name("value").and_then(|value| required(visit, value));
    let Some(((module, member), name)) = value.zip(visit.node.child_by_field_name("name")) else { return false };
    if name.kind() == "identifier" {
        outline.import(module, member, visit.text_of(name), visit.at());
    }
    for part in children(name) {
        let key = visit.text_in(part, "key").unwrap_or(visit.text_of(part));
        outline.import(module, Some(key), visit.text_in(part, "value").unwrap_or(key), visit.at());
    }
    true
}

/// Whether `value`, which is exported as `name`, is something that has a name already. That is then noted.
pub(super) fn assigned<'a>(
    visit: Visit<'_, 'a>,
    name: &str,
    value: Node<'a>,
    outline: &mut OutlineBuilder<'_>,
) -> bool {
    match (value.kind(), required(visit, value)) {
        (_, Some((module, None))) if name == DEFAULT => outline.import(module, Some("*"), "*", visit.at()),
        (_, Some((module, member))) => outline.import(module, member, name, visit.at()),
        ("identifier", _) => alias(OWN_FILE, visit.text_of(value), name, visit.at(), outline),
        ("object", _) if name == DEFAULT => {
            for pair in children(value) {
                let named = pair.child_by_field_name("value").filter(|value| value.kind() == "identifier");
                if let Some((own, key)) = named.zip(visit.text_in(pair, "key")) {
                    alias(OWN_FILE, visit.text_of(own), key, visit.at(), outline);
                }
            }
        }
        _ => return false,
    }
    true
}
