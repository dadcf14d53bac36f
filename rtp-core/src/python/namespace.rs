//! The names in a module or class that may be tests, in the order in which Python binds them.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ancestry::Ancestry;
use super::imports::Resolver;
use super::limits::{Limit, MAX_STAR_IMPORTS};
use super::rules::Rules;
use crate::outline::Role;
use crate::{Definition, SourceFile};

pub(super) type Members = Vec<(String, Definition)>;

/// The top level of `file`, with what it imports.
pub(super) fn of_module(file: &SourceFile, resolver: &mut Resolver<'_>, limits: &mut BTreeSet<Limit>) -> Members {
    Reader { resolver, limits, exports: FxHashMap::default() }.bound_in(file, 0)
}

/// The members of a class. Those of a base come first, but an override stands with the class that overrides it.
pub(super) fn of_class(ancestry: &Ancestry) -> Members {
    let mut seen = FxHashSet::default();
    let mut by_class = Vec::new();
    for class in ancestry.classes() {
        let mut own = last_of_each(class.children().map(with_name).collect());
        own.retain(|(name, _)| seen.insert(name.clone()));
        by_class.push(own);
    }
    by_class.into_iter().rev().flatten().collect()
}

struct Reader<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    limits: &'r mut BTreeSet<Limit>,
    /// What `import *` takes from each module. It is empty while the module is being read, which ends a cycle.
    exports: FxHashMap<Definition, Members>,
}

impl Reader<'_, '_> {
    /// `depth` is the number of `import *` that led to `file`.
    fn bound_in(&mut self, file: &SourceFile, depth: usize) -> Members {
        let (outline, rules, module) = (file.outline(), self.resolver.context.rules, file.module());
        self.resolver.note(file);
        self.exports.insert(module.clone(), Members::new());
        let mut members = Members::new();
        let mut own = module.children().peekable();
        for import in outline.imports.iter().filter(|import| import.at_top_level && import.member.is_some()) {
            while let Some(earlier) = own.next_if(|definition| *definition.lines().start() < import.line) {
                members.push(with_name(earlier));
            }
            let name = outline.name(import.binding);
            let Some(source) = self.resolver.module(file, outline.name(import.module)) else { continue };
            if name == "*" {
                members.extend(self.exported_by(source, depth + 1));
            } else if rules.is_test_code(source.path()) || is_named_like_test(rules, name) {
                match self.resolver.import(file, import) {
                    Some(found) => members.push((name.to_owned(), found)),
                    None if self.resolver.ran_out_of_steps() && is_named_like_test(rules, name) => {
                        self.limits.insert(Limit::LookupSteps);
                    }
                    None => {}
                }
            }
        }
        members.extend(own.map(with_name));
        last_of_each(members)
    }

    fn exported_by(&mut self, file: &SourceFile, depth: usize) -> Members {
        let (rules, module) = (self.resolver.context.rules, file.module());
        if let Some(known) = self.exports.get(&module) {
            return known.clone();
        }
        if depth > MAX_STAR_IMPORTS {
            self.limits.insert(Limit::StarImports);
            return Members::new();
        }
        let mut members = self.bound_in(file, depth);
        let listed: Vec<&str> = module.facts(Role::Exports).collect();
        if listed.is_empty() || listed.contains(&"*") {
            members.retain(|(name, _)| !name.starts_with('_'));
        } else {
            let mut by_name: FxHashMap<String, Definition> = members.into_iter().collect();
            members = listed.into_iter().filter_map(|name| by_name.remove_entry(name)).collect();
        }
        if !rules.is_test_code(file.path()) {
            members.retain(|(name, found)| is_named_like_test(rules, name) || rules.is_test_code(found.file().path()));
        }
        self.exports.insert(module, members.clone());
        members
    }
}

/// A `unittest.TestCase` may have any name. But following every name into the product's code would
/// have each edit there redo the discovery of most tests, so only the likely ones are followed.
fn is_named_like_test(rules: &Rules, name: &str) -> bool {
    let is_usual_for_unittest = name.contains("Test") || name.ends_with("Case") || name.ends_with("Suite");
    rules.is_test_function(name) || rules.is_test_class(name) || is_usual_for_unittest
}

fn with_name(definition: Definition) -> (String, Definition) {
    (definition.name().to_owned(), definition)
}

/// As in a Python namespace, a name that is bound twice keeps its first place and its last value.
fn last_of_each(members: Members) -> Members {
    let mut places = FxHashMap::default();
    let mut kept: Members = Vec::with_capacity(members.len());
    for (name, definition) in members {
        let place = *places.entry(name.clone()).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(earlier) => earlier.1 = definition,
            None => kept.push((name, definition)),
        }
    }
    kept
}
