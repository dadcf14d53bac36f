//! The definitions, imports and uses in a Go file.

use rtp_core::DefinitionKind::{Class, Function, Variable};
use rtp_core::{Access, DefinitionRole, OutlineBuilder};
use tree_sitter::Node;

use crate::syntax::{Outliner, Visit, children};

/// Methods that the standard library calls through its interfaces.
const IMPLICIT: &str = "Error Format GobDecode GobEncode Less MarshalBinary MarshalJSON MarshalText ServeHTTP Swap \
    UnmarshalBinary UnmarshalJSON UnmarshalText Unwrap";
/// Methods that its own types have too.
const COMMON: &str = "Add Bytes Close Get Len Name Read Reset Run Set String Write";

#[derive(Default)]
pub(super) struct Declarations<'a> {
    /// Where the open function ends, and the name of its receiver.
    function_end: usize,
    receiver: Option<&'a str>,
}

/// Whether `name` is `prefix` alone, or goes on with anything but a lower-case letter. That is the rule of `go test`.
pub(super) fn is_named(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

impl<'a> Outliner<'a> for Declarations<'a> {
    fn visit(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) -> bool {
        let (node, name) = (visit.node, visit.name().unwrap_or_default());
        let is_in_function = visit.at() < self.function_end;
        match visit.kind {
            "import_spec" => {
                let path = visit.text_in(node, "path").unwrap_or_default().trim_matches(['"', '`']);
                let is_version =
                    |name: &&str| name.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
                let usual = path.rsplit('/').find(|name| !is_version(name)).unwrap_or(path);
                outline.import(
                    path,
                    (name == ".").then_some("*"),
                    if name.is_empty() { usual } else { name },
                    visit.at(),
                );
                return false;
            }
            "function_declaration" => {
                (self.function_end, self.receiver) = (node.end_byte(), None);
                outline.define(name, Function, function_role(visit, name), node.byte_range());
            }
            "method_declaration" => {
                let receiver = node.child_by_field_name("receiver").and_then(|list| list.named_child(0));
                (self.function_end, self.receiver) =
                    (node.end_byte(), receiver.and_then(|it| visit.text_in(it, "name")));
                if let Some(class) = receiver.and_then(|receiver| type_name(visit, receiver)) {
                    outline.define(class, Class, Some(DefinitionRole::Extension), node.byte_range());
                }
                let is_among = |names: &str| names.split(' ').any(|known| known == name);
                let common = is_among(COMMON).then_some(DefinitionRole::NamedLikeBuiltIn);
                outline.define(
                    name,
                    Function,
                    is_among(IMPLICIT).then_some(DefinitionRole::Implicit).or(common),
                    node.byte_range(),
                );
            }
            "type_spec" | "type_alias" if !is_in_function => outline.define(name, Class, None, node.byte_range()),
            "method_elem" if !is_in_function => outline.define(name, Function, None, node.byte_range()),
            "const_spec" | "var_spec" | "field_declaration" if !is_in_function && !name.is_empty() => {
                outline.define(name, Variable, None, node.byte_range());
            }
            // An embedded type lends its methods.
            "field_declaration" if !is_in_function => {
                if let Some(base) = type_name(visit, node) {
                    outline.extend(base, visit.at());
                }
            }
            "identifier" | "type_identifier" | "field_identifier" => self.use_name(visit, outline),
            _ => {}
        }
        true
    }
}

impl Declarations<'_> {
    fn use_name(&self, visit: Visit<'_, '_>, outline: &mut OutlineBuilder<'_>) {
        let (name, at) = (visit.text(), visit.at());
        let Some(parent) = visit.above(1) else { return };
        match (parent.kind(), visit.field) {
            ("selector_expression", "field") => {
                let operand =
                    parent.child_by_field_name("operand").map(|it| it.child_by_field_name("field").unwrap_or(it));
                match operand.filter(|it| it.kind().ends_with("identifier")).map(|it| visit.text_of(it)) {
                    Some(own) if Some(own) == self.receiver && at < self.function_end => {
                        outline.use_own_member(name, own, at)
                    }
                    receiver => outline.use_name(name, Access::Attribute(receiver), at),
                }
            }
            ("qualified_type", "name") => {
                outline.use_name(name, Access::Attribute(visit.text_in(parent, "package")), at)
            }
            (_, "name") => {}
            // A method is a part of its type, and no user of it.
            _ if visit
                .ancestors
                .get(2)
                .is_some_and(|list| visit.ancestors[1].child_by_field_name("receiver") == Some(*list)) => {}
            // The key of a struct's literal is a field, and that of a map's a value.
            ("literal_element", _) if visit.kind_above(2) == "keyed_element" => {
                outline.use_name(name, Access::Keyword, at);
                outline.use_name(name, Access::Bare, at);
            }
            _ => outline.use_name(name, Access::Bare, at),
        }
    }
}

fn function_role(visit: Visit<'_, '_>, name: &str) -> Option<DefinitionRole> {
    let parameters = visit.text_in(visit.node, "parameters").unwrap_or_default().trim_end_matches([')', ' ']);
    let takes = |class: &str| parameters.strip_suffix(class).is_some_and(|start| start.ends_with(['.', '*']));
    // An example without its output is only compiled.
    let has_output = || {
        let text = visit.text().to_lowercase();
        let mut comments = ["//", "/*"].into_iter().flat_map(|start| text.split(start).skip(1)).map(str::trim_start);
        comments.any(|comment| comment.starts_with("output:") || comment.starts_with("unordered output:"))
    };
    let is_test = (is_named(name, "Test") && takes("T"))
        || (is_named(name, "Fuzz") && takes("F"))
        || (is_named(name, "Example") && has_output());
    is_test.then_some(DefinitionRole::Test).or((name == "TestMain").then_some(DefinitionRole::SetUp))
}

/// `Cart` for a declaration of the type `*Cart[T]`.
fn type_name<'a>(visit: Visit<'_, 'a>, declaration: Node<'a>) -> Option<&'a str> {
    let inward = |node: &Node<'a>| (node.kind() != "qualified_type").then(|| children(*node).first().copied())?;
    Some(visit.text_of(std::iter::successors(declaration.child_by_field_name("type"), inward).last()?))
}
