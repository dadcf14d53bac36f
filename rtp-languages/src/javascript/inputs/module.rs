//! A source file, cut into the parts that a test can depend on.
//!
//! It is parsed with oxc and not with the outline's grammar, because an error in a function that no test calls still
//! keeps the file from loading, and only a whole parser finds them all.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use oxc::allocator::Allocator;
use oxc::parser::config::TokensParserConfig;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::syntax::module_record::{ExportExportName, ExportImportName, ImportImportName, ModuleRecord};

use super::parts::{self, Part, TOP, Use};
use crate::inputs::disk::hash_of;

/// A file beyond either counts as a whole. The parser and its visitors recurse, on a stack of this size.
const MOST_BYTES: usize = 1 << 20;
const MOST_NESTING: usize = 1000;
pub(super) const STACK_BYTES: usize = 1 << 29;
const DEFAULT: &str = "default";

/// A name that a module takes from another.
#[derive(Clone, Hash)]
pub(super) struct Import {
    pub from: Arc<str>,
    /// `None` for the whole module.
    pub name: Option<Arc<str>>,
}

#[derive(Clone, Hash)]
pub(super) enum Export {
    Own(Arc<str>),
    Passed(Import),
}

#[derive(Default)]
pub(super) struct Module {
    pub text: String,
    /// The first is [`TOP`], and each comes after the one that it is in.
    pub parts: Vec<Part>,
    pub functions: HashMap<Arc<str>, usize>,
    /// For each name, the harmless statements that bind it.
    pub statements: HashMap<Arc<str>, Vec<usize>>,
    pub imports: BTreeMap<Arc<str>, Import>,
    pub exports: BTreeMap<Arc<str>, Export>,
    /// The modules of its `export *`.
    pub stars: Vec<Arc<str>>,
    /// What its `import` and `export` statements name, for types too.
    pub requests: Vec<Arc<str>>,
    /// What its calls name, such as those of `require`.
    pub loads: Vec<Arc<str>>,
    pub types: u64,
}

impl Module {
    /// `None` if it is no valid JavaScript or TypeScript, too large, or cannot be followed.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        if text.len() > MOST_BYTES || nesting(text) > MOST_NESTING {
            return None;
        }
        let (allocator, kind) = (Allocator::default(), SourceType::from_path(path).ok()?);
        let options = ParseOptions {
            parse_regular_expression: true,
            allow_return_outside_function: true,
            ..ParseOptions::default()
        };
        let parser = Parser::new(&allocator, text, kind.with_jsx(kind.is_javascript() || kind.is_jsx()));
        let parsed = parser.with_options(options).with_config(TokensParserConfig).parse();
        if parsed.panicked || !parsed.diagnostics.is_empty() {
            return None;
        }
        let built = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
        if !built.diagnostics.is_empty() {
            return None;
        }
        let tokens = Vec::from_iter(parsed.tokens.iter().map(|token| token.span()));
        let cut = parts::cut(&parsed.program, built.semantic.scoping(), &tokens)?;
        let mut module = Self { parts: cut.parts, statements: cut.statements, types: cut.types, ..Self::default() };
        let functions = module.parts.iter().enumerate().filter(|(_, part)| part.body.is_some());
        module.functions = functions.map(|(number, part)| (part.name.clone(), number)).collect();
        module.link(&parsed.module_record, cut.has_jsx);
        module.loads = cut.loads;
        Some(Self { text: text.to_owned(), ..module })
    }

    /// Reads the imports and exports, and adds to the top what they do as the module loads.
    fn link(&mut self, record: &ModuleRecord<'_>, has_jsx: bool) {
        for entry in record.import_entries.iter().filter(|entry| !entry.is_type) {
            let name = match &entry.import_name {
                ImportImportName::Name(name) => Some(name.name.as_str().into()),
                ImportImportName::Default(_) => Some(DEFAULT.into()),
                ImportImportName::NamespaceObject => None,
            };
            self.imports.insert(
                entry.local_name.name.as_str().into(),
                Import { from: entry.module_request.name.as_str().into(), name },
            );
        }
        let entries = [&record.local_export_entries, &record.indirect_export_entries, &record.star_export_entries];
        for entry in entries.into_iter().flatten().filter(|entry| !entry.is_type) {
            let from: Option<Arc<str>> = entry.module_request.as_ref().map(|it| it.name.as_str().into());
            let export = match (from.clone(), &entry.import_name) {
                (Some(from), ExportImportName::Name(name)) => {
                    Export::Passed(Import { from, name: Some(name.name.as_str().into()) })
                }
                (Some(from), _) => Export::Passed(Import { from, name: None }),
                (None, _) => Export::Own(entry.local_name.name().map_or("", |name| name.as_str()).into()),
            };
            match &entry.export_name {
                ExportExportName::Name(name) => drop(self.exports.insert(name.name.as_str().into(), export)),
                ExportExportName::Default(_) => drop(self.exports.insert(DEFAULT.into(), export)),
                ExportExportName::Null => self.stars.extend(from),
            }
        }
        let requests = record
            .requested_modules
            .iter()
            .flat_map(|(name, all)| all.iter().map(|it| (it.span.start, name.as_str(), it.is_type)));
        let mut requests = Vec::from_iter(requests);
        requests.sort_unstable();
        self.requests = requests.iter().map(|(_, name, _)| (*name).into()).collect();

        // TypeScript drops an import of which no name is used as a value.
        let mut unused = self.imports.clone();
        for used in self.parts.iter().flat_map(|part| &part.uses) {
            if let Use::Name(name, _) = used {
                unused.remove(name);
            }
        }
        let used = self.imports.iter().filter(|(name, _)| !unused.contains_key(*name)).map(|(_, import)| import);
        let passed = self.exports.values().filter_map(|export| match export {
            Export::Passed(import) => Some(import),
            Export::Own(name) => self.imports.get(name),
        });
        let needed: HashSet<&str> = used.chain(passed).map(|import| &*import.from).collect();
        let has_names: HashSet<&str> = self.imports.values().map(|import| &*import.from).collect();
        let loaded = requests
            .iter()
            .filter(|(.., is_type)| !is_type)
            .map(|(_, name, _)| (name, needed.contains(name), has_names.contains(name)));
        let top = hash_of(&(Vec::from_iter(loaded), &self.stars, self.exports.get(DEFAULT), record.has_module_syntax));
        // JSX calls a function that the source may not name anywhere else.
        let factories = self
            .imports
            .keys()
            .filter(|name| unused.contains_key(*name) || ["React", "h", "Fragment"].contains(&&***name));
        let factories = Vec::from_iter(factories.filter(|_| has_jsx).map(|name| Use::Name(name.clone(), None)));
        self.parts[TOP].hash = hash_of(&(self.parts[TOP].hash, top));
        self.parts[TOP].uses.extend(factories);
    }

    /// What a module exports as its default is used by whoever loads it, since its importers may call it anything.
    pub fn default_export(&self) -> Option<&Export> {
        self.exports.get(DEFAULT)
    }

    /// A hash of what binds a name, apart from the statements with effects.
    pub fn hash_of_name(&self, name: &str) -> u64 {
        let statements = self.statements.get(name).into_iter().flatten().map(|&part| self.parts[part].hash);
        hash_of(&(Vec::from_iter(statements), self.imports.get(name)))
    }
}

/// How deep the brackets go, with those in strings and comments.
fn nesting(text: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for byte in text.bytes() {
        depth = (depth + usize::from(b"([{".contains(&byte))).saturating_sub(usize::from(b")]}".contains(&byte)));
        deepest = deepest.max(depth);
    }
    deepest
}
