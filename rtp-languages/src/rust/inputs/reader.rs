//! Cuts a file of Rust into its items.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::part::{Keeping, Part, end_of_group, is_capital};
use super::probes;
use super::source::{Item, Items, Kind, Source, Visibility, WHOLE_CRATE, WHOLE_MODULE};
use crate::inputs::disk::hash_of;
use crate::rust::GRAMMAR;
use crate::rust::tokens::{self, Token};
use crate::syntax::{self, children};

/// Modules that are nested deeper are one item.
const MAX_DEPTH: usize = 32;
/// With one of these attributes, an item can take effect without being named.
const LINKED: [&str; 9] = [
    "ctor",
    "distributed_slice",
    "dtor",
    "export_name",
    "global_allocator",
    "link_section",
    "no_mangle",
    "panic_handler",
    "used",
];
/// What is derived without a look at the documentation.
const PLAIN_DERIVES: &str = "Clone Copy Debug Default Deserialize Eq Hash Ord PartialEq PartialOrd Serialize serde";

type Tokens<'a> = Vec<&'a Token<'a>>;

struct Reader<'a> {
    text: &'a str,
    tokens: &'a [Token<'a>],
    /// How often the code has each word.
    counts: HashMap<&'a str, usize>,
    items: Items,
}

/// What the items of one list share.
#[derive(Clone, Default)]
struct Around {
    module: String,
    /// Of the attributes and first lines that enclose them.
    hash: u64,
    is_for_tests: bool,
    /// In an `impl` or a trait: its name as an item, the type that it is for, and what its first line uses.
    block: Option<(String, String, Part)>,
    is_of_trait: bool,
}

/// An item with the attributes and comments before it.
#[derive(Clone, Copy)]
struct Written<'a> {
    node: Node<'a>,
    start: usize,
}

pub(super) fn read(text: &str) -> Source {
    let Some(tree) = GRAMMAR.parse(text) else { return Source::default() };
    let tokens = tokens::flat(tree.root_node(), text);
    let mut reader = Reader { text, tokens: &tokens, counts: HashMap::new(), items: Items::new() };
    tokens.iter().for_each(|token| *reader.counts.entry(token.text).or_default() += 1);
    reader.add_list(tree.root_node(), &Around::default());
    let words = Vec::from_iter(tokens.iter().map(|token| token.text));
    let is_column = |at: usize| match words[at..] {
        ["caller", "(", ")", ".", "file" | "line", ..] => false,
        ["caller", "(", ")", ..] | ["column", "!", ..] => true,
        _ => false,
    };
    Source {
        items: reader.items.into_iter().collect(),
        includes_code: words.windows(2).any(|pair| pair == ["include", "!"]),
        sees_columns: (0..words.len()).any(is_column),
        loose_end: written_in(tree.root_node()).1,
    }
}

fn is_documentation(token: &Token<'_>) -> bool {
    ["///", "//!", "/**", "/*!"].iter().any(|start| token.text.starts_with(start))
}

/// The items of a file, a module, an `impl` or a trait. The inner attributes and comments of a module are items too.
/// With them comes the start of any attributes and comments after the last.
fn written_in(list: Node<'_>) -> (Vec<Written<'_>>, Option<usize>) {
    let (mut written, mut start) = (Vec::new(), None);
    for node in
        list.children(&mut list.walk()).filter(|node| node.is_named() || !matches!(node.kind(), "{" | "}" | ";"))
    {
        let is_inner = node.child_by_field_name("inner").is_some();
        if node.kind() == "attribute_item" || (node.kind().ends_with("_comment") && !is_inner) {
            start.get_or_insert(node.start_byte());
        } else if node.kind() != "empty_statement" {
            written.push(Written { node, start: start.take().unwrap_or(node.start_byte()) });
        }
    }
    (written, start)
}

impl<'a> Reader<'a> {
    /// The code in these bytes, less its comments and the attributes that only silence lints, and the documentation.
    fn split(&self, bytes: Range<usize>) -> (Tokens<'a>, Tokens<'a>) {
        let place = |byte| self.tokens.partition_point(|token| token.bytes.start < byte);
        let all = Vec::from_iter(&self.tokens[place(bytes.start)..place(bytes.end)]);
        let (mut code, mut documentation, mut at) = (Vec::new(), Vec::new(), 0);
        while at < all.len() {
            let text = |steps: usize| all.get(at + steps).map_or("", |token| token.text);
            let bracket = 1 + usize::from(text(1) == "!");
            let attribute = if text(0) == "#" && text(bracket) == "[" { text(bracket + 1) } else { "" };
            let is_aside = matches!(attribute, "allow" | "deny" | "expect" | "forbid" | "warn")
                || (attribute == "doc" && text(bracket + 3) != "test");
            let end = if is_aside { end_of_group(&all, at + bracket) } else { at + 1 };
            if (is_aside && attribute == "doc") || is_documentation(all[at]) {
                documentation.extend(&all[at..end]);
            } else if !is_aside && !all[at].is_comment() {
                code.push(all[at]);
            }
            at = end;
        }
        (code, documentation)
    }

    fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text[child.byte_range()].trim_start_matches("r#"))
    }

    /// An item whose head ends at the byte `end`.
    fn item(&self, written: Written<'_>, end: usize, around: &Around) -> Item {
        let Written { node, start } = written;
        let (owner, (code, documentation)) = (around.block.as_ref().map_or("", |it| &it.1), self.split(start..end));
        let attributes =
            Vec::from_iter(code.iter().take_while(|it| it.bytes.start < node.start_byte()).map(|it| it.text));
        let mut head = Part::of(&code, owner);
        head.hash = hash_of(&(head.hash, around.hash));
        // A derive, as that of a command line's parser, may turn the documentation into behaviour.
        let derives =
            attributes.split(|word| *word == "derive").skip(1).flat_map(|it| it.iter().take_while(|it| **it != ")"));
        let documented = Part::of_documentation(&documentation);
        if derives.filter(|word| is_capital(word)).any(|word| !PLAIN_DERIVES.split(' ').any(|plain| plain == *word)) {
            head.add(Part { hash: documented.hash, included: documented.included.clone(), ..Part::default() });
        }
        if attributes
            .iter()
            .any(|word| ["cache", "memoiz"].iter().any(|part| word.starts_with(part)) || *word == "once")
        {
            head.keeping = Keeping::Once;
        }
        let line_of = |byte: usize| {
            let between = &self.text[byte.min(node.start_byte())..byte.max(node.start_byte())];
            let (first, lines) = (node.start_position().row + 1, between.matches('\n').count());
            (if byte < node.start_byte() { first - lines } else { first + lines }) as u32
        };
        let comments = documentation.iter().filter(|token| token.is_comment());
        let comments = comments.clone().next().zip(comments.clone().next_back());
        let visibility = children(node)
            .first()
            .filter(|it| it.kind() == "visibility_modifier")
            .map(|it| &self.text[it.byte_range()]);
        Item {
            module: around.module.clone(),
            owner: owner.to_owned(),
            answers: Vec::from_iter(
                attributes.iter().any(|word| LINKED.contains(word)).then(|| WHOLE_CRATE.to_owned()),
            ),
            visibility: visibility
                .map_or(Visibility::Module, |it| if it == "pub" { Visibility::Everywhere } else { Visibility::Crate }),
            is_for_tests: around.is_for_tests || is_for_tests(&attributes),
            head,
            documentation: documented,
            lines: vec![line_of(node.start_byte())..=node.end_position().row as u32 + 1],
            documented_lines: Vec::from_iter(comments.map(|(first, last)| {
                line_of(first.bytes.start)..=line_of(last.bytes.start + last.text.trim_end().len())
            })),
            ..Item::default()
        }
    }

    fn add(&mut self, name: &str, item: Item) -> String {
        let name = format!("{}{name}{}", item.module, if item.is_for_tests { " (tests)" } else { "" });
        match self.items.get_mut(&name) {
            Some(known) => known.add(item),
            None => _ = self.items.insert(name.clone(), item),
        }
        name
    }

    fn add_list(&mut self, list: Node<'a>, around: &Around) {
        for written in written_in(list).0 {
            let (node, body) = (written.node, written.node.child_by_field_name("body"));
            match (node.kind(), body) {
                ("function_item", Some(body)) => self.add_function(written, body, around),
                ("impl_item" | "trait_item", Some(body)) if around.block.is_none() => {
                    self.add_block(written, body, around)
                }
                ("use_declaration", _) if !node.has_error() => self.add_imports(written, around),
                ("mod_item", Some(body)) if around.module.matches("::").count() < MAX_DEPTH => {
                    let (mut item, name) = (self.item(written, body.start_byte(), around), self.field(node, "name"));
                    let (module, hash) = (format!("{}{name}::", around.module), item.head.hash);
                    let inside = Around { module, hash, is_for_tests: item.is_for_tests, ..Around::default() };
                    (item.kind, item.lines) = (if is_capital(name) { Kind::Alias } else { Kind::Other }, Vec::new());
                    item.answers.push(name.to_owned());
                    self.add(&format!("mod {name}"), item);
                    self.add_list(body, &inside);
                }
                _ => self.add_whole(written, around),
            }
        }
    }

    /// An item that is all head.
    fn add_whole(&mut self, written: Written<'a>, around: &Around) {
        let (node, mut item) = (written.node, self.item(written, written.node.end_byte(), around));
        let (mut name, code) = (self.field(node, "name").to_owned(), self.split(node.byte_range()).0);
        let words = Vec::from_iter(code.iter().map(|token| token.text));
        let called = words.iter().position(|word| *word == "!").and_then(|at| words.get(at.checked_sub(1)?)).copied();
        let mut answers = vec![name.clone()];
        match (node.kind(), &around.block) {
            (_, Some((block, ..))) if around.is_of_trait || name.is_empty() => {
                (name, answers) = (format!("{block}::{name}"), Vec::new())
            }
            (_, Some((block, owner, _))) => {
                (answers, name) = (member_answers(owner, &name, false), format!("{block}::{name}"))
            }
            ("struct_item" | "enum_item" | "union_item", _) => item.kind = Kind::Type,
            ("type_item", _) => item.kind = Kind::Alias,
            ("const_item" | "static_item", _) if name != "_" => {}
            ("mod_item", _) => {
                (item.kind, name) = (Kind::ModuleFile, format!("mod {name}"));
                answers.push(WHOLE_CRATE.to_owned());
            }
            ("macro_definition", _) => {
                name += "!";
                (item.kind, item.visibility, answers) = (Kind::Macro, Visibility::Everywhere, vec![name.clone()]);
            }
            _ if words.is_empty() => (name, answers) = ("the documentation".to_owned(), Vec::new()),
            _ => {
                (item.kind, item.visibility, answers) =
                    (Kind::Macro, Visibility::Everywhere, vec![WHOLE_CRATE.to_owned()]);
                name = called
                    .filter(|it| *it != "#")
                    .map_or(node.kind().replace('_', " "), |called| format!("{called}!(…)"));
                // These declare only what they seem to.
                if matches!(called, Some("bitflags" | "lazy_static" | "thread_local")) && node.kind() != "const_item" {
                    let declared = words
                        .windows(3)
                        .filter(|it| matches!(it, ["ref" | "static" | "struct", _, ":"] | ["impl", ..]));
                    answers = declared.map(|it| it[1].to_owned()).collect();
                    name = format!("{name} {}", answers.join(" "));
                }
            }
        }
        item.answers.extend(answers);
        self.add(&name, item);
    }

    fn add_function(&mut self, written: Written<'a>, body: Node<'a>, around: &Around) {
        let (node, mut item) = (written.node, self.item(written, body.start_byte(), around));
        let (name, attributes) = (self.field(node, "name"), self.split(written.start..node.start_byte()).0);
        let has = |word: &str| attributes.iter().any(|token| token.text == word);
        let code = self.split(body.byte_range()).0;
        (item.kind, item.body) = (Kind::Function, Part::of(&code, &item.owner));
        item.shows_body = self.split(node.start_byte()..body.start_byte()).0.iter().any(|token| token.text == "async")
            || self.field(node, "return_type").contains("impl")
            || code.windows(2).any(|pair| pair[0].text == "const" && pair[1].text == "{");
        if self.declares_for_others(body, &code) {
            item.head.add(item.body.clone());
            item.answers.push(WHOLE_CRATE.to_owned());
        }
        item.body.keeping = item.body.keeping.max(std::mem::take(&mut item.head.keeping));
        if !probes::takes_none(node, self.text) && !has("naked") {
            item.probes = probes::in_function(node, self.text);
        }
        let Some((block, owner, first_line)) = &around.block else {
            let is_test = attributes.windows(2).any(|pair| pair[0].text == "[" && pair[1].text == "test");
            item.answers.extend((!is_test).then(|| name.to_owned()));
            return drop(self.add(name, item));
        };
        item.body.uses.extend(first_line.uses.iter().cloned());
        if around.is_of_trait {
            item.parent = Some(block.clone());
        } else {
            let is_method =
                self.field(node, "parameters").split(',').next().is_some_and(|first| first.contains("self"));
            item.answers.extend(member_answers(owner, name, is_method));
        }
        self.add(&format!("{}::{name}", block.strip_prefix(&around.module).unwrap_or(block)), item);
    }

    /// Whether the body of a function, with this `code`, has an item that takes effect outside it.
    fn declares_for_others(&self, body: Node<'a>, code: &[&Token<'_>]) -> bool {
        let declares = |pair: &&[&Token<'_>]| matches!(pair[0].text, "enum" | "struct" | "trait" | "union");
        let own: HashSet<&str> = code.windows(2).filter(declares).map(|pair| pair[1].text).collect();
        let is_exported = |word: &str| word == "macro_export" || LINKED.contains(&word);
        let mut found = code.windows(3).any(|it| it[0].text == "#" && it[1].text == "[" && is_exported(it[2].text));
        if code.iter().any(|token| token.text == "impl") {
            syntax::walk(body, self.text, |visit| {
                let members = (visit.kind == "impl_item").then(|| visit.node.child_by_field_name("body")).flatten();
                let first_line = members.map(|members| self.split(visit.at()..members.start_byte()).0);
                found |= first_line.is_some_and(|words| !words.iter().any(|word| own.contains(word.text)));
                !found
            });
        }
        found
    }

    /// An `impl` or a trait. Its functions are items of their own.
    fn add_block(&mut self, written: Written<'a>, body: Node<'a>, around: &Around) {
        let (node, mut item) = (written.node, self.item(written, body.start_byte(), around));
        let words_of =
            |field| node.child_by_field_name(field).map(|it| self.split(it.byte_range()).0).unwrap_or_default();
        let (parameters, own, members) = (words_of("type_parameters"), words_of("type"), written_in(body).0);
        let is_parameter =
            |name: &str| parameters.windows(2).any(|it| matches!(it[0].text, "<" | ",") && it[1].text == name);
        let owner =
            own.iter().map(|token| token.text).take_while(|word| *word != "<").filter(|it| is_capital(it)).last();
        item.owner = owner.filter(|name| !is_parameter(name)).unwrap_or_default().to_owned();
        let is_of_trait = node.kind() == "trait_item" || node.child_by_field_name("trait").is_some();
        let (hash, mut first_line) = (item.head.hash, item.head.clone());
        item.lines = vec![node.start_position().row as u32 + 1..=body.start_position().row as u32 + 1];

        let mut has_data = false;
        for member in members.iter().filter(|it| is_of_trait || self.field(it.node, "name").is_empty()) {
            let code = member.node.child_by_field_name("body").filter(|_| member.node.kind() == "function_item");
            let tokens = self.split(member.start..code.map_or(member.node.end_byte(), |it| it.start_byte())).0;
            item.head.add(Part::of(&tokens, &item.owner));
            item.shows_body |= tokens.iter().any(|token| matches!(token.text, "async" | "impl"));
            item.lines.extend(
                code.is_none()
                    .then(|| member.node.start_position().row as u32 + 1..=member.node.end_position().row as u32 + 1),
            );
            has_data |= code.is_none();
            let name = self.field(member.node, "name");
            item.answers.extend(member_answers("", name, true).into_iter().filter(|_| node.kind() == "trait_item"));
        }
        let name = match self.field(node, "name") {
            "" => {
                let names =
                    first_line.uses.iter().filter(|name| is_capital(name) && !is_parameter(name)).cloned().collect();
                (item.kind, item.visibility) = (Kind::Implementation { names, has_data }, Visibility::Everywhere);
                let spelled = |words: &[&Token<'_>]| String::from_iter(words.iter().map(|token| token.text));
                if is_of_trait {
                    format!("<{} as {}>", spelled(&own), spelled(&words_of("trait")))
                } else {
                    format!("<{}>", spelled(&own))
                }
            }
            name => {
                item.kind = Kind::Trait;
                item.answers.push(name.to_owned());
                first_line.uses.insert(name.to_owned());
                name.to_owned()
            }
        };
        let (owner, is_for_tests) = (item.owner.clone(), item.is_for_tests);
        // An inherent `impl` is nothing by itself, unless a macro adds to it.
        let name = if is_of_trait || has_data { self.add(&name, item) } else { name };
        let block = Some((name, owner, first_line));
        self.add_list(body, &Around { module: around.module.clone(), hash, is_for_tests, block, is_of_trait });
    }

    /// Each name that a `use` brings in is an item.
    fn add_imports(&mut self, written: Written<'a>, around: &Around) {
        let (node, mut paths) = (written.node, Vec::new());
        let Some(argument) = node.child_by_field_name("argument") else { return };
        let words_of =
            |node: Node<'_>| Vec::from_iter(self.split(node.byte_range()).0.into_iter().map(|token| token.text));
        syntax::walk(argument, self.text, |visit| {
            let is_list = matches!(visit.kind, "scoped_use_list" | "use_list");
            if !is_list && visit.field != "path" && !visit.node.is_extra() {
                let starts = visit.ancestors.iter().filter_map(|above| above.child_by_field_name("path"));
                paths.push(Vec::from_iter(starts.chain([visit.node]).flat_map(words_of).filter(|word| *word != ":")));
            }
            is_list
        });
        for path in paths {
            let mut item = self.item(written, argument.start_byte(), around);
            let name = path.iter().rfind(|word| **word != "self").copied().unwrap_or_default();
            let is_renamed = path.contains(&"as");
            let used = &path[..path.len() - if is_renamed { 2 } else { 0 }];
            item.head.add(Part { hash: hash_of(&path), ..Part::default() });
            item.head.uses.extend(
                used.iter().filter(|word| **word != "*").flat_map(|word| [word.to_string(), format!("{word}!")]),
            );
            item.kind = if is_renamed { Kind::Alias } else { Kind::Other };
            item.answers.extend([name.to_owned(), format!("{name}!")].into_iter().filter(|_| name != WHOLE_CRATE));
            // A name that the file has nowhere else is that of a trait, or is meant for a macro.
            let is_private = item.visibility == Visibility::Module;
            if matches!(name, "*" | "_") || (is_private && self.counts.get(name) == Some(&1)) {
                item.answers.push(if is_private { WHOLE_MODULE } else { WHOLE_CRATE }.to_owned());
            }
            self.add(&format!("use {}", path.join("::").replace("::as::", " as ")), item);
        }
    }
}

/// `owner` is empty for a member that any type may have.
fn member_answers(owner: &str, name: &str, is_method: bool) -> Vec<String> {
    let owner = if owner.is_empty() { "?" } else { owner };
    [format!("{owner}::{name}"), format!("::{name}")].into_iter().chain(is_method.then(|| format!(".{name}"))).collect()
}

fn is_for_tests(attributes: &[&str]) -> bool {
    let has = |words: &[&str]| attributes.windows(words.len()).any(|window| window == words);
    has(&["[", "test", "]"]) || has(&["[", "cfg", "(", "test", ")"]) || has(&["[", "cfg", "(", "all", "(", "test"])
}
