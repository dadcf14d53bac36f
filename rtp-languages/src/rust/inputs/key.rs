//! The kinds of input, and what to say when one has changed.

use rtp_trace::passes::Cause;
use serde::{Deserialize, Serialize};

use super::source::Piece;
use crate::inputs::world::Fact;

/// A ledger spells it as JSON. A crate is a number in the ledger's scope, and an item is a path and a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Key {
    Code(String, String, Piece),
    /// Which items the names in it stand for.
    Names(usize, String, String, Piece),
    /// Which items count for whoever links a crate.
    OfWholeCrate(usize),
    /// Which items of a crate show their bodies to the compiler of others.
    ShownBodies(usize),
    /// A file, or all files in a folder.
    Below(String),
    /// What the manifests and the lock file say of how the code is built.
    Packages,
    /// All that the manifests say.
    Manifests,
    /// The targets that there are, and the arguments that choose among them and their tests.
    Selection,
    #[serde(untagged)]
    World(Fact),
}

impl Key {
    /// Cargo takes some variables from the manifests.
    pub fn of_variable(name: &str) -> Self {
        if name.starts_with("CARGO_PKG_") { Self::Manifests } else { Self::World(Fact::Variable(name.to_owned())) }
    }

    pub fn cause(&self) -> Cause {
        let shown = |name: &str| name.trim_end_matches(" (tests)").to_owned();
        match self {
            Self::Code(path, name, piece) => {
                let what = if *piece == Piece::Documentation { "the documentation of " } else { "" };
                Cause {
                    text: format!("{what}`{}` in {path} has changed", shown(name)),
                    kind: "code",
                    path: Some(path.clone()),
                }
            }
            Self::Names(_, path, name, _) => {
                Cause::new("names", format!("a name in `{}` of {path} may mean something else now", shown(name)))
            }
            Self::OfWholeCrate(_) => {
                Cause::new("names", "a crate has gained or lost a module, a `use …::*` or a macro's call")
            }
            Self::ShownBodies(_) => Cause::new("names", "a crate has gained or lost an `async fn` or an `impl Trait`"),
            Self::Below(path) => Cause::new(
                "a file",
                format!("the build reads {}, which has changed", if path.is_empty() { "." } else { path }),
            ),
            Self::Packages | Self::Manifests | Self::Selection => {
                Cause::new("a package", "a Cargo.toml or Cargo.lock has changed")
            }
            Self::World(fact) => fact.cause(),
        }
    }
}
