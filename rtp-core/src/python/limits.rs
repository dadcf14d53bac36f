//! The limits of discovery. Past one, tests may be missing, so meeting it is a warning.

use std::fmt;

/// How many ancestors of a class are followed.
pub(super) const MAX_ANCESTORS: usize = 256;
/// How deep test classes may be nested.
pub(super) const MAX_CLASS_NESTING: usize = 32;
/// Aliases let a few classes nest each other in more ways than any suite has tests.
pub(super) const MAX_CLASSES: usize = 100_000;
/// How long a chain of `import *` may be.
pub(super) const MAX_STAR_IMPORTS: usize = 32;
/// How many steps the lookup of one name may take. Real chains take a dozen; cycles end here.
pub(super) const MAX_LOOKUP_STEPS: u32 = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    Ancestors,
    ClassNesting,
    Classes,
    StarImports,
    LookupSteps,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tests may be missing: ")?;
        match self {
            Self::Ancestors => write!(f, "a class has more ancestors than the limit of {MAX_ANCESTORS}"),
            Self::ClassNesting => write!(f, "test classes are nested deeper than the limit of {MAX_CLASS_NESTING}"),
            Self::Classes => write!(f, "it has more classes than the limit of {MAX_CLASSES}"),
            Self::StarImports => write!(f, "a chain of `import *` is longer than the limit of {MAX_STAR_IMPORTS}"),
            Self::LookupSteps => {
                write!(f, "a name leads through more imports and aliases than the limit of {MAX_LOOKUP_STEPS}")
            }
        }
    }
}
