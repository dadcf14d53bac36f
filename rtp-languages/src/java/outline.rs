//! The definitions, imports and uses in a Java file.
//!
//! An import's module is a package or a class, with dots. The file's own package is an import of everything in it.

use std::collections::HashMap;

use rtp_core::DefinitionKind::{Class, Function, Variable};
use rtp_core::{Access, DefinitionRole, OutlineBuilder};
use tree_sitter::Node;

use crate::syntax::{Outliner, Visit, children};

/// The binding of the import that stands for the file's own package.
pub(super) const PACKAGE: &str = "package";

const TESTS: [&str; 6] = ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory"];
const SET_UP: [&str; 8] =
    ["Before", "After", "BeforeClass", "AfterClass", "BeforeEach", "AfterEach", "BeforeAll", "AfterAll"];
const IMPLICIT: [&str; 5] = ["equals", "hashCode", "compareTo", "iterator", "close"];
/// Methods that the standard classes have too.
const COMMON: &str =
    "add append clear clone contains get getMessage isEmpty length put remove size toString valueOf values";

#[derive(Default)]
pub(super) struct Declarations<'a> {
    /// The declared type of each variable, as far as the file has been read. It tells what a receiver is.
    types: HashMap<&'a str, &'a str>,
    /// The class of each member that is imported by name.
    imported: HashMap<&'a str, &'a str>,
    /// Whether the file marks its tests with annotations, as from JUnit 4 on.
    has_annotated_tests: bool,
    function_end: usize,
}

impl<'a> Outliner<'a> for Declarations<'a> {
    fn visit(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) -> bool {
        let (node, is_in_function) = (visit.node, visit.at() < self.function_end);
        let mut define = |name: Option<&str>, kind, role| {
            name.filter(|_| !is_in_function)
                .into_iter()
                .for_each(|name| outline.define(name, kind, role, node.byte_range()));
        };
        match visit.kind {
            "package_declaration" | "import_declaration" => {
                self.import(visit, outline);
                return false;
            }
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "annotation_type_declaration" => {
                define(visit.name(), Class, None);
            }
            "superclass" | "type_list" if !is_in_function && visit.kind_above(1) != "permits" => {
                children(node)
                    .into_iter()
                    .for_each(|base| outline.extend(without_arguments(visit.text_of(base)), visit.at()));
            }
            "method_declaration" | "constructor_declaration" | "compact_constructor_declaration" => {
                define(visit.name(), Function, self.role(visit));
                self.function_end = self.function_end.max(node.end_byte());
            }
            "enum_constant" => define(visit.name(), Variable, None),
            "field_declaration"
            | "constant_declaration"
            | "local_variable_declaration"
            | "formal_parameter"
            | "enhanced_for_statement" => {
                let declarator = node.child_by_field_name("declarator").unwrap_or(node);
                let name = visit.text_in(declarator, "name");
                self.types.extend(name.zip(visit.text_in(node, "type").map(without_arguments)));
                define(
                    name.filter(|_| matches!(visit.kind, "field_declaration" | "constant_declaration")),
                    Variable,
                    None,
                );
            }
            "type_identifier" => outline.use_name(visit.text(), Access::Bare, visit.at()),
            "identifier" => self.use_name(visit, outline),
            _ => {}
        }
        true
    }
}

/// `Map.Entry` for `Map.Entry<K, V>`.
fn without_arguments(written: &str) -> &str {
    written.split('<').next().unwrap_or(written).trim()
}

impl<'a> Declarations<'a> {
    fn import(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) {
        let parts = children(visit.node);
        let Some(path) = parts.iter().find(|part| part.kind().ends_with("identifier")).map(|it| visit.text_of(*it))
        else {
            return;
        };
        self.has_annotated_tests |= path.starts_with("org.junit") && !path.contains("Assert");
        let (module, member) = path.rsplit_once('.').unwrap_or(("", path));
        if visit.kind == "package_declaration" {
            outline.import(path, Some("*"), PACKAGE, visit.at());
        } else if parts.iter().any(|part| part.kind() == "asterisk") {
            outline.import(path, Some("*"), "*", visit.at());
        } else {
            outline.import(module, Some(member), member, visit.at());
            self.imported.insert(member, module.rsplit('.').next().unwrap_or(module));
        }
    }

    fn role(&self, visit: Visit<'_, 'a>) -> Option<DefinitionRole> {
        let (node, name) = (visit.node, visit.name()?);
        let modifiers = node.child(0).filter(|first| first.kind() == "modifiers");
        let annotations = modifiers.map_or_else(Vec::new, children);
        let simple_name = |annotation: &Node<'_>| visit.text_in(*annotation, "name")?.rsplit('.').next();
        let has_any = |names: &[&str]| annotations.iter().filter_map(simple_name).any(|name| names.contains(&name));
        let may_be_junit_3 = !self.has_annotated_tests
            && visit.above(2).is_some_and(|class| class.child_by_field_name("superclass").is_some())
            && visit.text_in(node, "type") == Some("void")
            && node.child_by_field_name("parameters").is_some_and(|list| list.named_child_count() == 0);
        let is_public = modifiers.is_some_and(|modifiers| visit.text_of(modifiers).contains("public"));
        Some(match name {
            _ if visit.kind != "method_declaration" => DefinitionRole::Constructor,
            _ if has_any(&TESTS) || (may_be_junit_3 && is_public && name.starts_with("test")) => DefinitionRole::Test,
            _ if has_any(&SET_UP) => DefinitionRole::SetUp,
            "setUp" | "tearDown" if may_be_junit_3 => DefinitionRole::SetUp,
            _ if IMPLICIT.contains(&name) => DefinitionRole::Implicit,
            _ => COMMON.split(' ').any(|common| common == name).then_some(DefinitionRole::NamedLikeBuiltIn)?,
        })
    }

    fn use_name(&self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) {
        let (name, at) = (visit.text(), visit.at());
        let Some(parent) = visit.above(1) else { return };
        let receiver = match (parent.kind(), visit.field) {
            ("method_invocation", "name") | ("field_access", "field") => parent.child_by_field_name("object"),
            ("method_reference", _) => parent.named_child(0).filter(|first| *first != visit.node),
            (_, "name") => return,
            _ => None,
        };
        match receiver {
            Some(own) if matches!(own.kind(), "this" | "super") => outline.use_own_member(name, "this", at),
            Some(receiver) => {
                let last =
                    ["field", "type"].into_iter().find_map(|it| receiver.child_by_field_name(it)).unwrap_or(receiver);
                let written = last.kind().ends_with("identifier").then(|| visit.text_of(last));
                let class = written
                    .map(|written| self.types.get(written).and_then(|it| it.rsplit('.').next()).unwrap_or(written));
                outline.use_name(name, Access::Attribute(class), at);
            }
            // A name on its own may be a member of the class, one that is imported, or a class.
            None => {
                outline.use_own_member(name, "this", at);
                outline.use_name(name, Access::Bare, at);
                self.imported
                    .get(name)
                    .into_iter()
                    .for_each(|class| outline.use_name(name, Access::Attribute(Some(class)), at));
            }
        }
    }
}
