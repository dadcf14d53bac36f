//! The kinds of input, and what to say when one has changed.

use rtp_trace::passes::Cause;
use serde::{Deserialize, Serialize};

use super::class::INITIALISER;
use super::class_path::ClassPath;
use crate::inputs::world::Fact;
use crate::paths;

/// A ledger spells it as JSON. A class is named as in `shop/Cart$Line`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Key {
    /// A class, and the name and descriptor of its method.
    Method(String, String),
    Shape(String),
    Surface(String),
    Bytes(String),
    /// Whether the project has classes in a package of a library.
    Package(String),
    /// The names of the classes that may be tests.
    TestClasses,
    Libraries,
    /// These two count only where nothing is compiled first: a source file, and all other files that the build reads.
    /// Each has the hash that it had.
    Source(String, u64),
    BuildFiles(u64),
    #[serde(untagged)]
    World(Fact),
}

impl Key {
    pub fn cause(&self, classes: Option<&ClassPath>) -> Cause {
        let short = |class: &str| paths::split(class).1.replace('$', ".");
        let (kind, class, what) = match self {
            Self::Method(class, name) => {
                let what = match name.split('(').next().unwrap_or_default() {
                    _ if name == INITIALISER => format!("the static initialiser of `{}`", short(class)),
                    "<init>" => format!("a constructor of `{}`", short(class)),
                    name => format!("`{}.{}`", short(class), name.strip_prefix("lambda$").map_or(name, without_number)),
                };
                ("code", class, what)
            }
            Self::Shape(class) | Self::Surface(class) | Self::Bytes(class) => {
                ("names", class, format!("the class `{}`", short(class)))
            }
            Self::Package(name) => return Cause::new("names", format!("the project now has a class in {name}")),
            Self::TestClasses => return Cause::new("names", "a class of tests was added or removed"),
            Self::Libraries => return Cause::new("a package", "a library on the class path has changed"),
            Self::Source(path, _) => {
                return Cause { path: Some(path.clone()), ..Cause::new("code", format!("{path} has changed")) };
            }
            Self::BuildFiles(_) => return Cause::new("a file", "a resource or a file of the build has changed"),
            Self::World(fact) => return fact.cause(),
        };
        let path = classes.and_then(|classes| classes.source_of(class)).map(str::to_owned);
        let place = path.as_ref().map(|path| format!(" in {path}")).unwrap_or_default();
        Cause { path, ..Cause::new(kind, format!("{what}{place} has changed")) }
    }
}

fn without_number(name: &str) -> &str {
    name.rsplit_once('$').map_or(name, |(name, _)| name)
}
