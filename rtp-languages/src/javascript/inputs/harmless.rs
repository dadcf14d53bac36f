//! Tells the statements that can do nothing but bind their names. They cannot fail, so only their users depend on them.

use oxc::ast::AstKind;
use oxc::ast::ast::{
    ArrowFunctionExpression, Expression, Function, IdentifierReference, PropertyDefinition, Statement, TSType,
};
use oxc::ast_visit::{Visit, walk};
use oxc::semantic::{ScopeFlags, Scoping};

const GLOBALS: [&str; 8] = ["Infinity", "Map", "NaN", "Set", "Symbol", "WeakMap", "WeakSet", "undefined"];

struct Judge<'s> {
    scoping: &'s Scoping,
    is_harmless: bool,
}

pub(super) fn is_harmless(statement: &Statement<'_>, scoping: &Scoping) -> bool {
    let mut judge = Judge { scoping, is_harmless: true };
    judge.visit_statement(statement);
    judge.is_harmless
}

impl Judge<'_> {
    /// Whether a name surely has its value. An imported one may not, in a circle of imports.
    fn is_ready(&self, reference: &IdentifierReference<'_>) -> bool {
        let Some(symbol) = reference.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id())
        else {
            return GLOBALS.contains(&reference.name.as_str());
        };
        let flags = self.scoping.symbol_flags(symbol);
        let is_earlier = self.scoping.symbol_span(symbol).end < reference.span.start;
        flags.is_function()
            || (is_earlier && !flags.is_import() && !flags.is_class() && !GLOBALS.contains(&reference.name.as_str()))
    }
}

impl<'a> Visit<'a> for Judge<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let is_among = |callee: &Expression<'_>, names: &[&str]| names.iter().any(|name| callee.is_specific_id(name));
        self.is_harmless &= match kind {
            AstKind::IdentifierReference(reference) => self.is_ready(reference),
            AstKind::VariableDeclaration(declaration) => !declaration.kind.is_using(),
            AstKind::Class(class) => class.heritage.is_none(),
            AstKind::BinaryExpression(binary) => !binary.operator.is_relational(),
            AstKind::NewExpression(new) => {
                new.arguments.is_empty() && is_among(&new.callee, &["Map", "Set", "WeakMap", "WeakSet"])
            }
            AstKind::CallExpression(call) => is_among(&call.callee, &["Symbol"]),
            AstKind::ArrayExpression(_)
            | AstKind::BindingIdentifier(_)
            | AstKind::ClassBody(_)
            | AstKind::Elision(_)
            | AstKind::ExportDeclaration(_)
            | AstKind::IdentifierName(_)
            | AstKind::MethodDefinition(_)
            | AstKind::ObjectExpression(_)
            | AstKind::ObjectProperty(_)
            | AstKind::ParenthesizedExpression(_)
            | AstKind::PrivateIdentifier(_)
            | AstKind::PropertyDefinition(_)
            | AstKind::TemplateElement(_)
            | AstKind::TSAsExpression(_)
            | AstKind::TSEnumBody(_)
            | AstKind::TSEnumDeclaration(_)
            | AstKind::TSEnumMember(_)
            | AstKind::TSSatisfiesExpression(_)
            | AstKind::TSTypeAnnotation(_)
            | AstKind::TSTypeParameter(_)
            | AstKind::TSTypeParameterDeclaration(_)
            | AstKind::TSTypeParameterInstantiation(_)
            | AstKind::UnaryExpression(_)
            | AstKind::VariableDeclarator(_) => true,
            _ => kind.is_literal(),
        };
    }

    fn visit_property_definition(&mut self, field: &PropertyDefinition<'a>) {
        // The value of an instance's field is made with the instance.
        if field.r#static {
            walk::walk_property_definition(self, field);
        } else {
            self.visit_property_key(&field.key);
        }
    }

    fn visit_function(&mut self, _function: &Function<'a>, _flags: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _arrow: &ArrowFunctionExpression<'a>) {}

    fn visit_ts_type(&mut self, _it: &TSType<'a>) {}

    fn visit_ts_class_implements(&mut self, _it: &oxc::ast::ast::TSClassImplements<'a>) {}
}
