//! Where Python may be mutated, and what still parses there.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use tree_sitter::{Node, Parser, Point, Tree};

use crate::sites::{Position, Site, SiteKind, is_pragma};

/// Every site that no pragma silences, in the order of the source.
pub(super) fn find(text: &str) -> Vec<Site> {
    parse(text).map(|tree| Module { text, tree }.sites()).unwrap_or_default()
}

/// `replacement` as it must be written at `site`, or `None` if the result does not parse.
pub(super) fn fit(text: &str, site: &Site, replacement: &str) -> Option<String> {
    let (before, after) = (&text[..site.span.start], &text[site.span.end..]);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut fitted = replacement.to_owned();
    // In `42.real`, the dot would belong to the number.
    if after.starts_with('.') && fitted.parse::<u64>().is_ok() {
        fitted = format!("({fitted})");
    }
    if before.ends_with(is_word) && fitted.starts_with(is_word) {
        fitted.insert(0, ' ');
    }
    if after.starts_with(is_word) && fitted.ends_with(is_word) {
        fitted.push(' ');
    }
    let has_error = parse(&(sample(site, replacement) + "\n"))?.root_node().has_error();
    (!has_error).then_some(fitted)
}

/// A short statement in which `replacement` has the same role as at `site`. Parsing the whole file again for each
/// mutant would take quadratic time.
fn sample(site: &Site, replacement: &str) -> String {
    match (site.kind, site.position) {
        (SiteKind::Arithmetic | SiteKind::Comparison | SiteKind::Logic, _) => format!("while a {replacement} b: pass"),
        (SiteKind::Negation, _) => format!("while {replacement} a: pass"),
        (SiteKind::Returned, _) => format!("return {replacement}"),
        (_, Position::Anywhere) => format!("while {replacement}: pass"),
        (_, Position::Operand) => format!("while a + {replacement}: pass"),
        (_, Position::Pattern) => format!("match a:\n    case {replacement}: pass"),
    }
}

fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    parser.parse(text, None)
}

/// What the nodes around a node say about it.
#[derive(Clone)]
struct Context {
    statement: RangeInclusive<u32>,
    runs_once: bool,
    in_string: bool,
    decides_branch: bool,
    position: Position,
    /// The node is a function with a caching decorator.
    cached: bool,
}

struct Module<'a> {
    text: &'a str,
    tree: Tree,
}

impl Module<'_> {
    fn sites(&self) -> Vec<Site> {
        let top = Context {
            statement: 1..=1,
            runs_once: true,
            in_string: false,
            decides_branch: false,
            position: Position::Anywhere,
            cached: false,
        };
        let mut sites = Vec::new();
        // A stack of our own, because generated code nests deeper than a thread's.
        let mut waiting = vec![(self.tree.root_node(), top)];
        while let Some((node, context)) = waiting.pop() {
            let Context { statement, runs_once, .. } = &context;
            sites.extend(self.sites_of(node, &context).into_iter().map(|(kind, span)| Site {
                kind,
                span,
                statement: Some(statement.clone()),
                runs_once: *runs_once,
                position: context.position,
            }));
            let mut cursor = node.walk();
            let mut more = cursor.goto_first_child();
            while more {
                let (child, field) = (cursor.node(), cursor.field_name());
                if child.is_named() && !is_excluded(node, child, field) && !self.is_type_alias(child) {
                    waiting.push((child, self.context_of(node, child, field, &context)));
                }
                more = cursor.goto_next_sibling();
            }
        }
        sites.sort_by_key(|site| (site.span.start, site.span.end));
        self.drop_silenced(&mut sites);
        sites
    }

    /// `# pragma: no mutate` silences the sites on its line. On the first or last line of a statement that has
    /// several, it silences the whole statement.
    fn drop_silenced(&self, sites: &mut Vec<Site>) {
        if !is_pragma(self.text) {
            return;
        }
        let mut silenced = BTreeSet::new();
        let mut waiting = vec![self.tree.root_node()];
        while let Some(node) = waiting.pop() {
            if node.kind() == "comment" && is_pragma(&self.text[node.byte_range()]) {
                silenced.insert(node.start_position().row + 1);
            }
            waiting.extend(node.children(&mut node.walk()));
        }
        let line_ends: Vec<usize> = self.text.match_indices('\n').map(|(at, _)| at).collect();
        let line_of = |offset: usize| line_ends.partition_point(|end| *end < offset) + 1;
        sites.retain(|site| {
            let own_lines = line_of(site.span.start)..=line_of(site.span.end - 1);
            let mut statement_ends = site.statement.iter().flat_map(|lines| [*lines.start(), *lines.end()]);
            silenced.range(own_lines).next().is_none()
                && !statement_ends.any(|line| silenced.contains(&(line as usize)))
        });
    }

    /// The value of `Name: TypeAlias = ...` is an annotation too.
    fn is_type_alias(&self, node: Node) -> bool {
        node.kind() == "assignment"
            && node
                .child_by_field_name("type")
                .is_some_and(|annotation| self.text[annotation.byte_range()].ends_with("TypeAlias"))
    }

    fn context_of(&self, parent: Node, child: Node, field: Option<&str>, outer: &Context) -> Context {
        let mut context = Context { cached: false, ..outer.clone() };
        let starts_statement = matches!(parent.kind(), "module" | "block")
            || matches!(child.kind(), "elif_clause" | "except_clause" | "except_group_clause");
        if starts_statement {
            context.statement = head_lines(child);
        }
        match (parent.kind(), field) {
            ("decorated_definition", Some("definition")) => {
                let decorators = self.text[parent.start_byte()..child.start_byte()].to_lowercase();
                context.cached = decorators.contains("cache") || decorators.contains("memo");
            }
            ("function_definition", Some("body")) => context.runs_once = outer.cached,
            ("string" | "concatenated_string", _) => context.in_string = true,
            _ => {}
        }
        context.decides_branch = match parent.kind() {
            "if_statement" | "elif_clause" => field == Some("condition"),
            "if_clause" => true,
            "conditional_expression" => operands(parent).get(1) == Some(&child),
            "boolean_operator" | "not_operator" | "parenthesized_expression" => outer.decides_branch,
            _ => false,
        };
        context.position = match parent.kind() {
            "case_pattern" => Position::Pattern,
            _ if outer.position == Position::Pattern => Position::Pattern,
            "binary_operator" | "unary_operator" | "comparison_operator" => Position::Operand,
            _ => Position::Anywhere,
        };
        context
    }

    fn sites_of(&self, node: Node, context: &Context) -> Vec<(SiteKind, Range<usize>)> {
        let whole = |kind| vec![(kind, node.byte_range())];
        let tokens = |field: &str, kind| -> Vec<_> {
            let mut cursor = node.walk();
            let found = node.children_by_field_name(field, &mut cursor);
            found.map(|token| (kind, token.byte_range())).collect()
        };
        match node.kind() {
            _ if node.has_error() => Vec::new(),
            "binary_operator" => tokens("operator", SiteKind::Arithmetic),
            "boolean_operator" => tokens("operator", SiteKind::Logic),
            "integer" | "float" => whole(SiteKind::Number),
            "comparison_operator" => {
                let mut sites = tokens("operators", SiteKind::Comparison);
                sites.extend(whole(SiteKind::Condition).pop().filter(|_| context.decides_branch));
                sites
            }
            "not_operator" => {
                let after = &self.text[node.start_byte() + "not".len()..];
                let end = self.text.len() - after.trim_start_matches(' ').len();
                vec![(SiteKind::Negation, node.start_byte()..end)]
            }
            "return_statement" => operands(node).iter().map(|value| (SiteKind::Returned, value.byte_range())).collect(),
            // Before Python 3.12, a string inside an f-string cannot use just any quotes.
            "string" | "concatenated_string" if !context.in_string => {
                let parts = if node.kind() == "string" { vec![node] } else { operands(node) };
                let prefix = self.text[node.byte_range()].split(['"', '\'']).next().unwrap_or("");
                match parts.iter().any(|part| part.named_child_count() > 2) {
                    false => Vec::new(),
                    true if prefix.contains(['b', 'B']) => whole(SiteKind::Bytes),
                    true => whole(SiteKind::Text),
                }
            }
            _ => Vec::new(),
        }
    }
}

fn is_excluded(parent: Node, child: Node, field: Option<&str>) -> bool {
    match (parent.kind(), child.kind()) {
        (_, "type" | "type_parameter" | "ERROR") => true,
        ("while_statement", _) => field == Some("condition"),
        // The compiler holds these patterns to rules that the grammar does not know.
        (_, "complex_pattern") => true,
        ("dict_pattern", _) => field == Some("key"),
        (_, "expression_statement") => is_docstring(child),
        _ => false,
    }
}

/// A string on its own, wherever it stands: attributes have docstrings too.
fn is_docstring(mut node: Node) -> bool {
    while let [only] = operands(node)[..] {
        match only.kind() {
            "parenthesized_expression" => node = only,
            kind => return matches!(kind, "string" | "concatenated_string"),
        }
    }
    false
}

/// The named children, without comments and line continuations.
fn operands(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn head_lines(statement: Node) -> RangeInclusive<u32> {
    let head = statement.child_by_field_name("definition").unwrap_or(statement);
    let colon = head.children(&mut head.walk()).find(|child| child.kind() == ":");
    let is_block =
        head.kind().ends_with("_statement") || head.kind().ends_with("_clause") || head.kind().ends_with("_definition");
    let last = colon.filter(|_| is_block).unwrap_or(statement);
    let line = |point: Point| u32::try_from(point.row + 1).unwrap_or(u32::MAX);
    line(statement.start_position())..=line(last.end_position())
}
