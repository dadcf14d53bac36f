//! The kinds of input, and what to say when one has changed.

use rtp_trace::passes::Cause;
use serde::{Deserialize, Serialize};

use crate::inputs::world::Fact;

/// A ledger spells it as JSON. Packages and scopes are named by their import paths.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Key {
    /// A function of a scope, with its body.
    Code(String, String),
    /// What a name of a scope means, if anything. Of a function that is its signature.
    Name(String, String),
    /// The methods of a type that an interface may ask for.
    Methods(String, String),
    /// What a package does when a process starts, and all its files.
    Effects(String),
    Content(String),
    /// The files that a package embeds, and those that are not Go.
    Embedded(String),
    Foreign(String),
    /// Which packages with effects are in a test binary.
    Linked(String),
    #[serde(untagged)]
    World(Fact),
}

impl Key {
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn spell(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// `path` is the file that has what it names today.
    pub fn cause(&self, path: Option<&str>) -> Cause {
        let place = |scope| path.unwrap_or(scope);
        let (kind, text) = match self {
            Self::Code(scope, name) => ("code", format!("the function `{name}` in {} has changed", place(scope))),
            Self::Name(scope, name) => ("code", format!("the definition of `{name}` in {} has changed", place(scope))),
            Self::Methods(scope, name) => ("code", format!("the methods of `{name}` in {} have changed", place(scope))),
            Self::Effects(package) => ("code", format!("what {package} does at the start has changed")),
            Self::Content(package) => ("a package", format!("the package {package} has changed")),
            Self::Embedded(package) => ("a file", format!("a file that {package} embeds has changed")),
            Self::Foreign(package) => ("a file", format!("the assembly of {package} has changed")),
            Self::Linked(_) => ("imports", "its binary has other packages that do something at the start".into()),
            Self::World(fact) => return fact.cause(),
        };
        Cause { text, kind, path: path.map(str::to_owned) }
    }
}
