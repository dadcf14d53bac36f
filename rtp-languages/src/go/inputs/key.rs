//! The kinds of input, and what to say when one has changed.

use rtp_trace::passes::Cause;
use serde::{Deserialize, Serialize};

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
    File(String),
    Folder(String),
    /// All files of the project.
    Tree,
    Variable(String),
    AllVariables,
    /// The flags and the toolchain.
    Command,
    Network,
    Rules,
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
            Self::File(path) => ("a file", format!("{path} has changed")),
            Self::Folder(path) if path.is_empty() => ("a file", "a file was added to or removed from the root".into()),
            Self::Folder(path) => ("a file", format!("a file was added to or removed from {path}")),
            Self::Tree => ("another program", "it starts a program, and a file has changed".into()),
            Self::Variable(name) => ("a variable", format!("the variable {name} has changed")),
            Self::AllVariables => ("a variable", "it takes the whole environment, and a variable has changed".into()),
            Self::Command => ("settings", "Go's flags, settings or version have changed".into()),
            Self::Network => ("the outside world", "it depends on the network".into()),
            Self::Rules => ("no record", "another version of rtp has recorded it".into()),
        };
        Cause { text, kind, path: path.map(str::to_owned) }
    }
}
