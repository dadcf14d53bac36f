//! Gives each token of a module to one part: a function, a harmless declaration, or the rest of the top level.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use oxc::ast::AstKind;
use oxc::ast::ast::{
    Argument, CallExpression, Declaration, Expression, FormalParameters, IdentifierReference, Program, Statement,
    TSType,
};
use oxc::ast_visit::Visit;
use oxc::semantic::Scoping;
use oxc::span::{GetSpan, Span};

use super::harmless::is_harmless;
use crate::inputs::disk::{hash_of, hash_of_bytes};

/// The part with every statement that may do more than bind a name.
pub(super) const TOP: usize = 0;
/// The owners of what the compiler drops, and of the `import` and `export` lists, which are read apart.
const TYPES: usize = usize::MAX;
const LISTS: usize = usize::MAX - 1;

/// Something outside a part that its code needs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    /// A name of the module, and the member of it if only that is taken.
    Name(Arc<str>, Option<Arc<str>>),
    /// A module as a value, as from `require`.
    Module(Arc<str>),
    /// A module whose name is made at run time.
    AnyModule,
}

#[derive(Default)]
pub(super) struct Part {
    /// A statement's first name. That of a function is unique, and stays for as long as the part around it does.
    pub name: Arc<str>,
    pub parent: usize,
    /// Of its own tokens and their structure, without comments and types.
    pub hash: u64,
    pub uses: BTreeSet<Use>,
    /// The bytes of a function, and those inside the braces of its body.
    pub span: Range<usize>,
    pub body: Option<Range<usize>>,
}

#[derive(Default)]
pub(super) struct Cut {
    pub parts: Vec<Part>,
    pub statements: HashMap<Arc<str>, Vec<usize>>,
    pub types: u64,
    /// The modules that its calls name.
    pub loads: Vec<Arc<str>>,
    pub has_jsx: bool,
}

struct Cutter<'s> {
    scoping: &'s Scoping,
    cut: Cut,
    /// For each byte of the source, its part.
    owners: Vec<usize>,
    /// For each part, what goes into its hash.
    bytes: Vec<Vec<u8>>,
    /// For each open node its part, and the name that a function in it gets.
    open: Vec<(usize, Option<String>)>,
    statement_name: String,
    times_named: HashMap<String, usize>,
    /// What may keep the whole file from loading, wherever it stands: syntax that needs a compiler, and what one resolves.
    demands: BTreeSet<String>,
    member: Option<(Span, Arc<str>)>,
    is_opaque: bool,
}

/// `None` if the code may use names or modules that it does not show.
pub(super) fn cut(program: &Program<'_>, scoping: &Scoping, tokens: &[Span]) -> Option<Cut> {
    let text = program.source_text;
    let (cut, open, statement_name, times_named, demands, member) = Default::default();
    let (owners, bytes) = (vec![TOP; text.len() + 1], Vec::new());
    let mut cutter =
        Cutter { scoping, cut, owners, bytes, open, statement_name, times_named, demands, member, is_opaque: false };
    cutter.add(Part::default());
    // A decorator may hand a class, and its types, to anyone.
    let has_decorators = tokens.iter().any(|token| token.source_text(text) == "@");
    let mut effects = 0_usize;
    for statement in &program.body {
        let names = names_bound_by(statement);
        cutter.statement_name = names.first().map_or_else(String::new, |name| name.to_string());
        let owner = if is_list(statement) {
            LISTS
        } else if declaration_of(statement).is_some_and(|it| it.declare() || it.is_type()) {
            TYPES
        } else if !has_decorators && !names.is_empty() && is_harmless(statement, scoping) {
            let part = cutter.add(Part { name: names[0].clone(), ..Part::default() });
            // A function is there from the start, and any other name only from its statement on.
            if !matches!(declaration_of(statement), Some(Declaration::FunctionDeclaration(_))) {
                cutter.bytes[part].extend(effects.to_le_bytes());
            }
            names.into_iter().for_each(|name| cutter.cut.statements.entry(name).or_default().push(part));
            part
        } else {
            effects += 1;
            TOP
        };
        cutter.give(statement.span(), owner);
        cutter.open = vec![(owner, None)];
        cutter.visit_statement(statement);
    }

    let (Cutter { mut cut, owners, mut bytes, mut demands, is_opaque, .. }, mut types) = (cutter, Vec::new());
    for token in tokens {
        let owner = owners[token.start as usize];
        let bytes = if owner == TYPES { Some(&mut types) } else { bytes.get_mut(owner) };
        if let Some(bytes) = bytes {
            bytes.extend(token.source_text(text).bytes().chain([0]));
        }
    }
    cut.parts.iter_mut().zip(bytes).for_each(|(part, bytes)| part.hash = hash_of_bytes(&bytes));
    cut.types = hash_of_bytes(&types);
    let comments = program.comments.iter().map(|comment| comment.span.source_text(text));
    demands.extend(comments.filter(|comment| comment.contains("@jsx")).map(str::to_owned));
    cut.parts[TOP].hash = hash_of(&(cut.parts[TOP].hash, demands, has_decorators.then_some(cut.types)));
    (!is_opaque).then_some(cut)
}

fn is_list(statement: &Statement<'_>) -> bool {
    match statement {
        Statement::ImportDeclaration(import) => import.with_clause.is_none() && import.phase.is_none(),
        Statement::ExportFromDeclaration(export) => export.with_clause.is_none(),
        Statement::ExportNamedDeclaration(_) | Statement::ExportAllDeclaration(_) | Statement::EmptyStatement(_) => {
            true
        }
        _ => false,
    }
}

fn declaration_of<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s Declaration<'a>> {
    match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        _ => statement.as_declaration(),
    }
}

fn names_bound_by(statement: &Statement<'_>) -> Vec<Arc<str>> {
    let names = match declaration_of(statement) {
        Some(Declaration::VariableDeclaration(all)) => {
            all.declarations.iter().flat_map(|it| it.id.get_binding_identifiers()).collect()
        }
        other => Vec::from_iter(other.and_then(Declaration::id)),
    };
    names.into_iter().map(|id| id.name.as_str().into()).collect()
}

impl Cutter<'_> {
    fn add(&mut self, part: Part) -> usize {
        self.cut.parts.push(part);
        self.bytes.push(Vec::new());
        self.bytes.len() - 1
    }

    fn owner(&self) -> usize {
        self.open.last().map_or(TOP, |(owner, _)| *owner)
    }

    fn give(&mut self, span: Span, owner: usize) {
        self.owners[span.start as usize..span.end as usize].fill(owner);
    }

    fn note(&mut self, bytes: &[u8]) {
        let owner = self.owner();
        if let Some(all) = self.bytes.get_mut(owner) {
            all.extend(bytes);
        }
    }

    fn add_use(&mut self, used: Use) {
        let owner = self.owner();
        if let Some(part) = self.cut.parts.get_mut(owner) {
            part.uses.insert(used);
        }
    }

    /// What can be told of a function without calling it belongs to the part around it.
    fn add_function(
        &mut self,
        own_name: Option<&str>,
        span: Span,
        body: Range<usize>,
        parameters: &FormalParameters<'_>,
        kind: [bool; 2],
    ) -> usize {
        let length = parameters.items.iter().take_while(|it| it.initializer.is_none()).count();
        self.note(&hash_of(&(own_name, length, kind)).to_le_bytes());
        let parent = self.owner();
        let around =
            Some(&*self.cut.parts[parent].name).filter(|name| !name.is_empty()).unwrap_or(&self.statement_name);
        let label = own_name.or(self.open.last().and_then(|(_, label)| label.as_deref())).unwrap_or("<anonymous>");
        let is_alone = around.is_empty() || (around == label && self.cut.parts[parent].body.is_none());
        let name = if is_alone { label.to_owned() } else { format!("{around}.{label}") };
        let times = *self.times_named.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1);
        let name = if times == 1 { name.into() } else { format!("{name} #{times}").into() };
        self.add(Part {
            name,
            parent,
            span: span.start as usize..span.end as usize,
            body: Some(body),
            ..Part::default()
        })
    }

    fn add_reference(&mut self, reference: &IdentifierReference<'_>) {
        let symbol = reference.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id());
        let is_of_module = symbol.is_some_and(|it| self.scoping.symbol_scope_id(it) == self.scoping.root_scope_id());
        self.is_opaque |= symbol.is_none() && reference.name == "eval";
        // A new name of the module may hide a global one.
        self.note(&[u8::from(is_of_module)]);
        if is_of_module {
            let member = self.member.take().filter(|(object, _)| *object == reference.span).map(|(_, member)| member);
            self.add_use(Use::Name(reference.name.as_str().into(), member));
        }
    }

    fn add_call(&mut self, call: &CallExpression<'_>) {
        let module = call.arguments.first().and_then(Argument::as_expression);
        match call.callee.get_inner_expression() {
            Expression::Identifier(callee) if callee.name.trim_start_matches('_') == "require" => {
                self.add_load(module, false)
            }
            Expression::StaticMemberExpression(callee) => match (&callee.object, callee.property.name.as_str()) {
                // The compiler turns it into imports, wherever it stands.
                (Expression::ImportMeta(_), "glob") => self.is_opaque = true,
                (
                    _,
                    "importActual" | "importMock" | "requireActual" | "requireMock" | "doMock" | "createMockFromModule",
                ) => {
                    self.add_load(module, false);
                }
                (_, "resolve") => {
                    if let Some(Expression::StringLiteral(name)) = module {
                        self.cut.loads.push(name.value.as_str().into());
                    }
                }
                // The runners move this call to the top of the file.
                (Expression::Identifier(object), "mock" | "unmock")
                    if ["vi", "vitest", "jest"].contains(&object.name.as_str()) =>
                {
                    self.add_load(module, true);
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn add_load(&mut self, module: Option<&Expression<'_>>, is_demand: bool) {
        let name = match module {
            Some(Expression::ImportExpression(import)) => return self.add_load(Some(&import.source), is_demand),
            Some(Expression::StringLiteral(name)) => Some(name.value.as_str()),
            Some(Expression::TemplateLiteral(template)) => template.single_quasi().map(|name| name.as_str()),
            _ => None,
        };
        self.demands.extend(name.filter(|_| is_demand).map(|name| format!("load {name}")));
        self.cut.loads.extend(name.map(Into::into));
        self.add_use(name.map_or(Use::AnyModule, |name| Use::Module(name.into())));
    }

    /// The part that a node begins, if it begins one.
    fn part_of(&mut self, kind: AstKind<'_>) -> Option<usize> {
        let inside = |span: Span| span.start as usize + 1..span.end as usize - 1;
        Some(match kind {
            AstKind::Function(function) => match &function.body {
                Some(body) => {
                    let name = function.id.as_ref().map(|id| id.name.as_str());
                    self.add_function(
                        name,
                        function.span,
                        inside(body.span),
                        &function.params,
                        [function.r#async, function.generator],
                    )
                }
                None => TYPES,
            },
            AstKind::ArrowFunctionExpression(arrow) => {
                let span = arrow.body.span();
                let body = if arrow.is_expression() { span.start as usize..span.end as usize } else { inside(span) };
                self.add_function(None, arrow.span, body, &arrow.params, [arrow.r#async, false])
            }
            AstKind::Decorator(_) => TOP,
            AstKind::TSTypeAnnotation(_)
            | AstKind::TSTypeParameterDeclaration(_)
            | AstKind::TSTypeParameterInstantiation(_)
            | AstKind::TSTypeAliasDeclaration(_)
            | AstKind::TSInterfaceDeclaration(_)
            | AstKind::TSClassImplements(_) => TYPES,
            _ => return None,
        })
    }
}

impl<'a> Visit<'a> for Cutter<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let around = self.owner();
        let owner =
            if around >= LISTS { None } else { self.part_of(kind) }.inspect(|&part| self.give(kind.span(), part));
        let label = match kind {
            AstKind::VariableDeclarator(variable) => variable.id.get_identifier_name().map(|name| name.to_string()),
            AstKind::MethodDefinition(method) => method.key.name().map(Into::into),
            AstKind::PropertyDefinition(field) => field.key.name().map(Into::into),
            AstKind::ObjectProperty(property) => property.key.name().map(Into::into),
            _ => None,
        };
        self.open.push((owner.unwrap_or(around), label));
        if self.owner() >= LISTS {
            return;
        }
        // The tokens alone do not tell where a statement without a semicolon ends.
        self.note(&[1, kind.ty() as u8]);
        match kind {
            AstKind::IdentifierReference(reference) => self.add_reference(reference),
            AstKind::StaticMemberExpression(it) => {
                self.member = Some((it.object.span(), it.property.name.as_str().into()))
            }
            AstKind::CallExpression(call) => self.add_call(call),
            AstKind::ImportExpression(import) => self.add_load(Some(&import.source), true),
            AstKind::TSExternalModuleReference(import) => {
                self.add_use(Use::Module(import.expression.value.as_str().into()))
            }
            AstKind::VariableDeclaration(it) if it.kind.is_using() => {
                self.demands.insert("using".into());
            }
            AstKind::FormalParameter(it) if it.has_modifier() => {
                self.demands.insert("a field in a constructor".into());
            }
            AstKind::JSXElement(_) | AstKind::JSXFragment(_) => {
                self.cut.has_jsx = true;
                self.demands.insert("JSX".into());
            }
            AstKind::ImportMeta(_)
            | AstKind::AccessorProperty(_)
            | AstKind::TSEnumDeclaration(_)
            | AstKind::TSTypeAssertion(_) => {
                self.demands.insert(format!("{:?}", kind.ty()));
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, _kind: AstKind<'a>) {
        self.note(&[2]);
        self.open.pop();
    }

    fn visit_ts_type(&mut self, it: &TSType<'a>) {
        self.give(it.span(), TYPES);
    }
}
