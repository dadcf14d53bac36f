//! The definitions, imports and uses in a Rust file.
//!
//! A file counts as one namespace, whatever inline modules it has. An import's module is its path with dots, as seen
//! from the file's top level. `mod name;` is an import of [`MODULE`] and the names that lead to it.

use std::collections::HashSet;
use std::ops::Range;

use rtp_core::DefinitionKind::{Class, Function, Namespace, Variable};
use rtp_core::{Access, DefinitionKind, DefinitionRole, OutlineBuilder};
use tree_sitter::Node;

use super::attributes::Leading;
use super::macros::Macros;
use super::tokens;
use crate::syntax::{Outliner, Visit, children};

/// Begins the module of `mod name;`. The value of a `#[path]` follows its names after `=`.
pub(super) const MODULE: &str = "mod ";
/// The receiver of a macro's name, which may be in scope without any import.
pub(super) const MACRO: &str = "macro";

/// Methods of the standard traits that an operator, a macro or a loop calls.
const IMPLICIT: &str = "add add_assign bitand bitand_assign bitor bitor_assign bitxor bitxor_assign borrow borrow_mut \
    cmp deref deref_mut deserialize div div_assign drop eq fmt from_iter hash index index_mut into_iter mul mul_assign \
    ne neg not partial_cmp poll rem serialize shl shr size_hint sub sub_assign";
/// Methods that the standard types have too.
const COMMON: &str = "as_mut as_ref as_slice as_str clear clone contains default extend from get get_mut insert into \
    is_empty iter len map new next pop push read remove to_string try_from unwrap write";

#[derive(Default)]
pub(super) struct Items<'a> {
    leading: Leading<'a>,
    /// The `//!` comments of the file, or of the inline module that began last.
    inner_documentation: Leading<'a>,
    /// The inline modules that are open, each with its end.
    modules: Vec<(&'a str, usize)>,
    /// Where the outermost function that is open ends.
    function_end: usize,
    macros: Macros<'a>,
    /// Whether a macro is a function or a group of tests is known only at the end.
    macro_definitions: Vec<(&'a str, Option<DefinitionRole>, Range<usize>)>,
    source: &'a str,
}

impl<'a> Outliner<'a> for Items<'a> {
    fn visit(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) -> bool {
        let Visit { node, kind, .. } = visit;
        self.source = visit.source;
        while self.modules.pop_if(|(_, end)| *end <= visit.at()).is_some() {}
        match kind {
            "line_comment" | "block_comment" if node.child_by_field_name("outer").is_some() => {
                self.leading.add_comment(node.byte_range());
            }
            "line_comment" | "block_comment" if node.child_by_field_name("inner").is_some() => {
                self.inner_documentation.add_comment(node.byte_range());
            }
            "line_comment" | "block_comment" | "inner_attribute_item" => {}
            "attribute_item" => {
                let inside = node.named_child(0).map_or("", |attribute| visit.text_of(attribute));
                self.leading.add_attribute(inside, node.byte_range());
            }
            _ => return self.visit_code(visit, outline),
        }
        false
    }

    fn finish(&mut self, outline: &mut OutlineBuilder<'_>) {
        self.end_inner_documentation(outline);
        for (name, role, bytes) in self.macro_definitions.drain(..) {
            let has_tests = self.macros.tests.iter().any(|test| bytes.contains(&test.bytes.start));
            let (kind, role) =
                if has_tests { (Namespace, Some(DefinitionRole::TestSupport)) } else { (Function, role) };
            outline.define(name, kind, role, bytes);
        }
        let mut defined = HashSet::new();
        for test in &self.macros.tests {
            if defined.insert(test.bytes.clone()) {
                outline.define(
                    test.names.last().unwrap_or(&""),
                    Function,
                    Some(DefinitionRole::Test),
                    test.bytes.clone(),
                );
            }
            outline.made_test(&test.names.join("::"), test.bytes.start);
        }
        self.macros.modules.iter().for_each(|names| declare_module(names, None, 0, outline));
    }
}

impl<'a> Items<'a> {
    fn end_inner_documentation(&mut self, outline: &mut OutlineBuilder<'_>) {
        std::mem::take(&mut self.inner_documentation)
            .examples(self.source)
            .into_iter()
            .for_each(|it| outline.doctest(it));
    }

    fn module_names(&self) -> Vec<&'a str> {
        self.modules.iter().map(|(name, _)| *name).collect()
    }

    fn visit_code(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) -> bool {
        let (node, leading) = (visit.node, std::mem::take(&mut self.leading));
        self.end_inner_documentation(outline);
        let bytes = leading.bytes.as_ref().map_or(visit.at(), |bytes| bytes.start)..node.end_byte();
        let support = leading.is_for_tests.then_some(DefinitionRole::TestSupport);
        let is_in_function = visit.at() < self.function_end;
        if !is_in_function {
            leading.examples(visit.source).into_iter().for_each(|bytes| outline.doctest(bytes));
        }
        let mut define = |name: Option<&str>, kind: DefinitionKind, role: Option<DefinitionRole>| {
            if let Some(name) = name {
                outline.define(name, kind, role, bytes.clone());
            }
        };
        match visit.kind {
            "function_item" | "function_signature_item" => {
                let test = (leading.is_test && !is_in_function).then_some(DefinitionRole::Test);
                define(visit.name(), Function, test.or(support).or_else(|| method_role(visit)));
                self.function_end = self.function_end.max(node.end_byte());
            }
            "struct_item" | "enum_item" | "union_item" | "trait_item" => define(visit.name(), Class, support),
            "const_item" | "static_item" | "type_item" | "field_declaration" | "enum_variant" => {
                define(visit.name(), Variable, support);
            }
            "impl_item" => {
                let type_name = |field| node.child_by_field_name(field).and_then(|it| type_name(visit, it));
                define(type_name("type").or(type_name("trait")), Class, support.or(Some(DefinitionRole::Extension)));
                if let Some(base) = type_name("trait") {
                    outline.extend(base, visit.at());
                }
            }
            "mod_item" if node.child_by_field_name("body").is_some() => {
                define(visit.name(), Namespace, support);
                self.modules.push((visit.name().unwrap_or_default(), node.end_byte()));
            }
            "mod_item" => {
                let names = [self.module_names(), visit.name().into_iter().collect()].concat();
                declare_module(&names, leading.path, visit.at(), outline);
            }
            "use_declaration" => {
                self.imports(visit, outline);
                return false;
            }
            "macro_definition" if !is_in_function => {
                self.macro_definitions.extend(visit.name().map(|name| (name, support, bytes.clone())));
                self.macros.define(&tokens::of(node, visit.source));
            }
            "macro_invocation" if !is_in_function => {
                self.macros.search(&tokens::of(node, visit.source), &self.module_names(), 0);
            }
            "token_tree" | "token_repetition" => uses_in_tokens(visit, outline),
            "identifier" | "type_identifier" | "field_identifier" => use_name(visit, outline),
            _ => {}
        }
        true
    }

    fn imports(&self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) {
        let mut waiting = Vec::from_iter(visit.node.child_by_field_name("argument").map(|node| (node, Vec::new())));
        while let Some((node, mut path)) = waiting.pop() {
            let own = if node.kind() == "use_as_clause" || node.kind() == "scoped_use_list" {
                visit.text_in(node, "path")
            } else {
                (node.kind() != "use_list").then(|| visit.text_of(node))
            };
            path.extend(own.into_iter().flat_map(|own| own.split("::")).map(str::trim).filter(|name| !name.is_empty()));
            if let Some(list) = node.child_by_field_name("list").or(Some(node).filter(|it| it.kind() == "use_list")) {
                waiting.extend(children(list).into_iter().map(|child| (child, path.clone())));
                continue;
            }
            path.pop_if(|last| *last == "self");
            let Some(member) = path.pop() else { continue };
            // Inside an inline module, `super` is still this file.
            let within = path.iter().take(self.modules.len()).take_while(|name| **name == "super").count();
            let module = if within > 0 && within == path.len() { "self".to_owned() } else { path[within..].join(".") };
            let binding = visit.text_in(node, "alias").unwrap_or(member);
            if module != "self" || binding != member {
                outline.import(&module, Some(member), binding, visit.at());
            }
        }
    }
}

fn declare_module(names: &[&str], path: Option<&str>, at: usize, outline: &mut OutlineBuilder<'_>) {
    let path = path.map_or(String::new(), |path| format!("={path}"));
    outline.import(&format!("{MODULE}{}{path}", names.join("::")), None, names.last().unwrap_or(&""), at);
}

fn method_role(visit: Visit<'_, '_>) -> Option<DefinitionRole> {
    let (name, owner) = (visit.name()?, visit.above(2).filter(|it| matches!(it.kind(), "impl_item" | "trait_item"))?);
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    match owner.child_by_field_name("trait") {
        Some(_) if is_among(IMPLICIT) => Some(DefinitionRole::Implicit),
        _ => is_among(COMMON).then_some(DefinitionRole::NamedLikeBuiltIn),
    }
}

/// `Cart` for `&'a shop::Cart<T>`.
fn type_name<'a>(visit: Visit<'_, 'a>, node: Node<'a>) -> Option<&'a str> {
    let inward = |node: &Node<'a>| ["name", "type", "trait"].into_iter().find_map(|it| node.child_by_field_name(it));
    let innermost = std::iter::successors(Some(node), inward).last()?;
    matches!(innermost.kind(), "type_identifier" | "primitive_type").then(|| visit.text_of(innermost))
}

fn use_name(visit: Visit<'_, '_>, outline: &mut OutlineBuilder<'_>) {
    let (name, at) = (visit.text(), visit.at());
    let Some(parent) = visit.above(1) else { return };
    match (parent.kind(), visit.field) {
        ("token_tree" | "token_repetition", _) => {}
        ("field_expression", "field") => {
            let value = parent.child_by_field_name("value");
            let last = value.map(|value| value.child_by_field_name("field").unwrap_or(value));
            let receiver = last.filter(|it| matches!(it.kind(), "self" | "identifier" | "field_identifier"));
            use_member(name, receiver.map(|receiver| visit.text_of(receiver)), at, outline);
        }
        ("scoped_identifier" | "scoped_type_identifier", "name") => {
            let path = visit.text_in(parent, "path").unwrap_or_default();
            let path = path.split('<').next().unwrap_or_default().split("::");
            use_in_path(name, &Vec::from_iter(path.map(str::trim).filter(|name| !name.is_empty())), at, outline);
        }
        ("field_initializer" | "field_pattern", "field" | "name") => outline.use_name(name, Access::Keyword, at),
        ("macro_invocation", "macro") => {
            outline.use_name(name, Access::Bare, at);
            outline.use_name(name, Access::Attribute(Some(MACRO)), at);
        }
        ("struct_expression", _) => outline.use_name(name, Access::Bare, at),
        (_, "name") => {}
        _ => outline.use_name(name, Access::Bare, at),
    }
}

fn use_member(name: &str, receiver: Option<&str>, at: usize, outline: &mut OutlineBuilder<'_>) {
    match receiver {
        Some(own @ ("self" | "Self")) => outline.use_own_member(name, own, at),
        _ => outline.use_name(name, Access::Attribute(receiver), at),
    }
}

/// A member of a type has the type for its receiver, and an item of a module the whole path.
fn use_in_path(name: &str, path: &[&str], at: usize, outline: &mut OutlineBuilder<'_>) {
    match path.last() {
        None => use_member(name, None, at, outline),
        Some(last) if last.starts_with(char::is_uppercase) => use_member(name, Some(last), at, outline),
        Some(_) => outline.use_name(name, Access::Attribute(Some(&path.join("."))), at),
    }
}

/// A macro's arguments are flat tokens, and most assertions are macros.
fn uses_in_tokens(visit: Visit<'_, '_>, outline: &mut OutlineBuilder<'_>) {
    let tokens = Vec::from_iter(visit.node.children(&mut visit.node.walk()));
    let text = |at: Option<usize>| at.map_or("", |at| visit.text_of(tokens[at]));
    let word =
        |at: Option<usize>| Some(text(at)).filter(|text| text.starts_with(|it: char| it.is_alphabetic() || it == '_'));
    for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind() == "identifier") {
        let (name, at) = (visit.text_of(*token), token.start_byte());
        match text(index.checked_sub(1)) {
            "." => use_member(name, word(index.checked_sub(2)), at, outline),
            "::" => {
                let steps = (1..8).take_while(|step| text(index.checked_sub(2 * step - 1)) == "::");
                let mut path = Vec::from_iter(steps.map_while(|step| word(index.checked_sub(2 * step))));
                path.reverse();
                use_in_path(name, &path, at, outline);
            }
            _ => outline.use_name(name, Access::Bare, at),
        }
    }
}
