//! The kinds of input, how a ledger spells each, and what to say when one has changed.

use rtp_trace::passes::Cause;

/// Its number is stored, so new kinds go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    // Of a source file, and mostly of a name in it.
    Code,
    Signature,
    FunctionNotes,
    Name,
    NameNotes,
    Skeleton,
    AllNotes,
    Effects,
    Imports,
    Compiles,
    // Of any path.
    File,
    Presence,
    Folder,
    SearchedFolder,
    InstalledCopy,
    Settings,
    // Of the project as a whole.
    Tree,
    Data,
    // Of its surroundings. The path of a variable is its salt.
    Variable,
    AllVariables,
    StartVariables,
    Package,
    Plugins,
    Interpreter,
    Arguments,
    Selection,
    Rules,
    Outside,
    Edited,
}

const KINDS: [Kind; 29] = {
    use Kind::*;
    [
        Code,
        Signature,
        FunctionNotes,
        Name,
        NameNotes,
        Skeleton,
        AllNotes,
        Effects,
        Imports,
        Compiles,
        File,
        Presence,
        Folder,
        SearchedFolder,
        InstalledCopy,
        Settings,
        Tree,
        Data,
        Variable,
        AllVariables,
        StartVariables,
        Package,
        Plugins,
        Interpreter,
        Arguments,
        Selection,
        Rules,
        Outside,
        Edited,
    ]
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Key<'a> {
    pub kind: Kind,
    pub path: &'a str,
    pub name: &'a str,
}

impl<'a> Key<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let kind = *KINDS.get(usize::from(text.bytes().next()?.checked_sub(b'A')?))?;
        let (path, name) = text.get(1..)?.split_once('\0')?;
        Some(Self { kind, path, name })
    }

    pub fn spell(&self) -> String {
        format!("{}{}\0{}", char::from(b'A' + self.kind as u8), self.path, self.name)
    }

    /// Whether its value comes from reading Python.
    pub fn is_of_source(&self) -> bool {
        self.kind as u8 <= Kind::Compiles as u8
    }

    pub fn cause(&self) -> Cause {
        let Self { kind, path, name } = *self;
        let folder = if path.is_empty() { "the project's root" } else { path };
        let (group, text) = match kind {
            Kind::Code => ("code", format!("the function `{name}` in {path} has changed")),
            Kind::Signature => ("code", format!("the parameters of `{name}` in {path} have changed")),
            Kind::Name => ("code", format!("the definition of `{name}` in {path} has changed")),
            Kind::FunctionNotes | Kind::NameNotes => {
                ("code", format!("the docstring or annotations of `{name}` in {path} have changed"))
            }
            Kind::AllNotes => ("code", format!("a docstring or an annotation in {path} has changed")),
            Kind::Skeleton => ("code", format!("the top level of {path} has changed")),
            Kind::Effects => ("code", format!("what importing {path} does to the process has changed")),
            Kind::Imports => ("imports", format!("{path} now imports other modules that have effects")),
            Kind::Compiles => ("code", format!("{path} no longer compiles cleanly")),
            Kind::File => ("a file", format!("{path} has changed")),
            Kind::Presence => ("a file", format!("{path} was added or removed")),
            Kind::Folder | Kind::SearchedFolder => ("a file", format!("a file was added to or removed from {folder}")),
            Kind::InstalledCopy => ("a package", format!("the installed copy of {path} has changed")),
            Kind::Settings => ("settings", format!("pytest's settings in {folder} have changed")),
            Kind::Tree => {
                ("another program", "it starts a program that rtp cannot follow, and a file has changed".into())
            }
            Kind::Data => ("a file", "it uses compiled code, which may read any data file, and one has changed".into()),
            Kind::Variable => ("a variable", format!("the variable {name} has changed")),
            Kind::AllVariables => ("a variable", "it takes the whole environment, and a variable has changed".into()),
            Kind::StartVariables => ("a variable", "a variable for Python, pytest or the locale has changed".into()),
            Kind::Package => ("a package", format!("the installed package {name} has changed")),
            Kind::Plugins => ("a package", "the installed plugins or paths have changed".into()),
            Kind::Interpreter => ("the interpreter", "the interpreter has changed".into()),
            Kind::Arguments | Kind::Selection => ("settings", "pytest's arguments have changed".into()),
            Kind::Rules => ("no record", "another version of rtp has recorded it".into()),
            Kind::Outside => ("the outside world", format!("it depends on {name}")),
            Kind::Edited => ("no record", "a file was saved while it last ran".into()),
        };
        Cause { text, kind: group, path: (group == "code").then(|| path.to_owned()) }
    }
}

#[test]
fn every_kind_reads_back() {
    for kind in KINDS {
        let text = Key { kind, path: "a b/é.py", name: "x\0y" }.spell();
        let key = Key::parse(&text).unwrap();
        assert_eq!((key.kind, key.path, key.name), (kind, "a b/é.py", "x\0y"));
    }
    assert_eq!(KINDS.len(), Kind::Edited as usize + 1);
}
