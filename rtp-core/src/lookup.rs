//! Finds one file's definitions and imports by name, in a time that does not grow with their number.

use rustc_hash::FxHashMap;

use crate::outline::{NameId, Outline};

/// Up to so many entries, going through them all is quicker than an index.
pub(crate) const FEW: usize = 32;

/// Places in an outline's lists, each in their order.
#[derive(Default)]
pub(crate) struct Lookup {
    pub definitions: FxHashMap<NameId, Vec<usize>>,
    pub imports: FxHashMap<NameId, Vec<usize>>,
    pub wildcards: Vec<usize>,
    /// The wildcard imports, by each word in the name of their module.
    pub wildcards_with: FxHashMap<Box<str>, Vec<usize>>,
}

impl Lookup {
    pub fn of(outline: &Outline) -> Self {
        let mut lookup = Self::default();
        for (place, definition) in outline.definitions.iter().enumerate() {
            lookup.definitions.entry(definition.name).or_default().push(place);
        }
        for (place, import) in outline.imports.iter().enumerate() {
            lookup.imports.entry(import.binding).or_default().push(place);
            if import.member.is_some_and(|member| outline.name(member) == "*") {
                lookup.wildcards.push(place);
                for word in words(outline.name(import.module)) {
                    lookup.wildcards_with.entry(word.into()).or_default().push(place);
                }
            }
        }
        lookup
    }
}

/// The names in a path or in a module's name, in any language.
pub(crate) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['/', '.', ':']).filter(|word| !word.is_empty())
}
