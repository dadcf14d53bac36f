//! The kinds of input, and what to say when one has changed.

use std::sync::Arc;

use rtp_trace::passes::Cause;
use serde::{Deserialize, Serialize};

/// A path as it reads in any checkout.
pub(super) type Place = Arc<str>;

/// A ledger spells it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Key {
    /// A function without the functions in it.
    Code(Place, Arc<str>),
    /// The import or the harmless declarations that bind a name of a module.
    Name(Place, Arc<str>),
    /// All else that a module does as it loads.
    Top(Place),
    /// The names that a module imports, where a missing one keeps it from loading.
    Links(Place),
    Types(Place),
    Exports(Place),
    /// What a module exports under a name.
    Export(Place, Arc<str>),
    /// The modules of the scope that export a name, but for these, which did so then.
    NewExporters(Arc<str>, Vec<Place>),
    File(Place),
    /// The names in a folder, and its files at any depth.
    Folder(Place),
    Below(Place),
    /// The files that an import of this path, without an extension, may mean.
    Candidates(Place),
    /// The files in a folder that say how code is compiled and found.
    Settings(Place),
    /// Where a package's name leads from a folder.
    Resolves(Place, Arc<str>),
    /// The files of an installed package, and where its dependencies lead.
    Package(Place),
    /// All files of the project, the names of all, the names of those in a `__mocks__`, and all `.d.ts` files.
    Tree,
    Paths,
    Mocks,
    Declarations,
    Variable(Arc<str>),
    VariableNames,
    /// What the user has added to the command, and what the command has given the runner.
    Arguments,
    Command,
    Outside(Arc<str>),
    Rules,
}

impl Key {
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn spell(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn cause(&self) -> Cause {
        let code = |path: &Place, text| Cause { text, kind: "code", path: Some(path.to_string()) };
        let folder = |path: &Place| if path.is_empty() { "the project's root".into() } else { path.clone() };
        let (kind, text) = match self {
            Self::Code(path, name) => return code(path, format!("the function `{name}` in {path} has changed")),
            Self::Name(path, name) => return code(path, format!("the definition of `{name}` in {path} has changed")),
            Self::Top(path) => return code(path, format!("what loading {path} does has changed")),
            Self::Links(path) => return code(path, format!("the imports of {path} have changed")),
            Self::Types(path) => return code(path, format!("the types in {path} have changed")),
            Self::Exports(path) => return code(path, format!("the exports of {path} have changed")),
            Self::File(path) if crate::javascript::stem_of(path).is_some() => {
                return code(path, format!("{path} has changed"));
            }
            Self::Export(path, name) => return code(path, format!("the export `{name}` of {path} has changed")),
            Self::NewExporters(name, _) => ("imports", format!("one more module exports `{name}`")),
            Self::Below(path) => ("a file", format!("something in {} has changed", folder(path))),
            Self::File(path) => ("a file", format!("{path} has changed")),
            Self::Folder(path) => ("a file", format!("a file was added to or removed from {}", folder(path))),
            Self::Candidates(path) => ("imports", format!("a file that {path} could mean was added or removed")),
            Self::Settings(path) => ("settings", format!("the settings in {} have changed", folder(path))),
            Self::Resolves(_, name) => ("a package", format!("the installed package {name} has changed")),
            Self::Package(path) => {
                let name = super::packages::name_of(path);
                ("a package", format!("the installed package {name} has changed"))
            }
            Self::Tree => ("another program", "it starts code that rtp cannot follow, and a file has changed".into()),
            Self::Paths => ("a file", "it imports by a pattern, and a file was added or removed".into()),
            Self::Mocks => ("a file", "a file was added to or removed from a `__mocks__` folder".into()),
            Self::Declarations => ("code", "it is type-checked, and a `.d.ts` file has changed".into()),
            Self::Variable(name) => ("a variable", format!("the variable {name} has changed")),
            Self::VariableNames => ("a variable", "the environment has other variables than before".into()),
            Self::Arguments => ("settings", "the command's arguments have changed".into()),
            Self::Command => ("settings", "the runner is started in another way, or by another Node.js".into()),
            Self::Outside(host) => ("the outside world", format!("it depends on {host}")),
            Self::Rules => ("no record", "another version of rtp has recorded it".into()),
        };
        Cause::new(kind, text)
    }
}
