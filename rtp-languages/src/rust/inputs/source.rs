//! A file of Rust as the items that a test can depend on one by one.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::part::Part;
use super::probes::Probe;

/// The name that an item has if it counts for whoever links its crate, and if it does for all code that can see it.
pub(super) const WHOLE_CRATE: &str = "*";
pub(super) const WHOLE_MODULE: &str = "use *";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Source {
    /// By a name that outlasts edits. Those of one name, as under different `cfg`s, are one item.
    pub items: Vec<(String, Item)>,
    /// Whether it has `include!`, after which no file can tell what module its code is in.
    pub includes_code: bool,
    /// Whether it may ask for the column of a call, wherever that is.
    pub sees_columns: bool,
    /// The byte from which there are only comments, and attributes that lack their item.
    pub loose_end: Option<usize>,
}

pub(super) type Items = IndexMap<String, Item>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Function,
    /// A struct, enum or union.
    Type,
    Trait,
    /// It gives another name to something that may be a type.
    Alias,
    /// The implementation of a trait, with the names in its first line. It counts for whoever uses its type.
    Implementation {
        names: Vec<String>,
        has_data: bool,
    },
    /// Its code means what it does where it is called.
    Macro,
    /// A `mod name;`, whose file sees the private items around it.
    ModuleFile,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Visibility {
    #[default]
    Module,
    Crate,
    Everywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Piece {
    /// All but the body of a function that has probes.
    Head,
    Body,
    Documentation,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Item {
    pub kind: Kind,
    /// The inline modules around it, each followed by `::`.
    pub module: String,
    /// The type whose `impl` it is or is in, unless that is a parameter.
    pub owner: String,
    /// The name of the trait or implementation that it is a function of.
    pub parent: Option<String>,
    /// The [uses](super::part) that may stand for it.
    pub answers: Vec<String>,
    pub visibility: Visibility,
    pub is_for_tests: bool,
    /// Whether code that never runs it may compile only with this body, as when an `impl Trait` must be `Send`.
    pub shows_body: bool,
    pub head: Part,
    pub body: Part,
    pub documentation: Part,
    pub probes: Vec<Probe>,
    pub lines: Vec<RangeInclusive<u32>>,
    /// Those of its documentation comments.
    pub documented_lines: Vec<RangeInclusive<u32>>,
}

impl Item {
    pub fn part(&self, piece: Piece) -> &Part {
        match piece {
            Piece::Head => &self.head,
            Piece::Body => &self.body,
            Piece::Documentation => &self.documentation,
        }
    }

    /// Takes in another of the same name.
    pub fn add(&mut self, other: Self) {
        self.answers
            .extend(other.answers.into_iter().filter(|answer| !self.answers.contains(answer)).collect::<Vec<_>>());
        self.visibility = self.visibility.max(other.visibility);
        self.shows_body |= other.shows_body;
        self.head.add(other.head);
        self.body.add(other.body);
        self.documentation.add(other.documentation);
        self.probes.extend(other.probes);
        self.lines.extend(other.lines);
        self.documented_lines.extend(other.documented_lines);
    }
}
