//! Chooses the languages whose tests a command is about.

use rtp_core::{Cancel, Error, Result, Workspace};

use crate::{BUILT_IN, BuiltIn};

const PYTHON: &str = "python";

/// A choice among Python and the other languages of this build. The default is Python alone.
///
/// ```no_run
/// # use rtp_core::{Cancel, Workspace};
/// # use rtp_languages::Languages;
/// let mut workspace = Workspace::open(".");
/// let languages = Languages::found_in(&mut workspace)?;
/// let snapshot = languages.apply(workspace).snapshot(&Cancel::new())?;
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Languages {
    has_python: bool,
    others: Vec<&'static str>,
    left_out: Vec<&'static str>,
    pub(crate) runners: Vec<String>,
}

impl Default for Languages {
    fn default() -> Self {
        Self { has_python: true, others: Vec::new(), left_out: Vec::new(), runners: Vec::new() }
    }
}

impl Languages {
    /// The languages with these names: `python`, `rust`, `javascript`, `go` and `java`. `typescript` means `javascript`,
    /// which has both. A name that this build does not know is an error.
    pub fn named<S: AsRef<str>>(names: &[S]) -> Result<Self> {
        let names = Vec::from_iter(names.iter().map(|name| name.as_ref().to_lowercase()));
        let is_called = |language: &BuiltIn, name: &str| language.name == name || language.aliases.contains(&name);
        if let Some(name) = names.iter().find(|name| *name != PYTHON && !BUILT_IN.iter().any(|it| is_called(it, name)))
        {
            let known = Self::known_names().join(", ");
            return Err(Error::other(format!("unknown language `{name}`; this build has {known}")));
        }
        let others = BUILT_IN.iter().filter(|language| names.iter().any(|name| is_called(language, name)));
        let others = others.map(|language| language.name).collect();
        Ok(Self { has_python: names.iter().any(|name| name == PYTHON), others, ..Self::default() })
    }

    /// Every name that [`named`](Self::named) takes.
    #[doc(hidden)]
    pub fn known_names() -> Vec<&'static str> {
        let others = BUILT_IN.iter().flat_map(|language| [&language.name].into_iter().chain(language.aliases));
        [PYTHON].into_iter().chain(others.copied()).collect()
    }

    /// Every language that the project seems to have tests in, or else Python. The other languages are told by the
    /// names of files and by manifests, so a Python project pays nothing for them.
    pub fn found_in(workspace: &mut Workspace) -> Result<Self> {
        let owned = Vec::from_iter(workspace.paths()?.into_iter().map(str::to_owned));
        let (paths, read) =
            (Vec::from_iter(owned.iter().map(String::as_str)), |path: &str| workspace.read(path).ok()?);
        let others = Vec::from_iter(BUILT_IN.iter().filter(|it| (it.is_used_in)(&paths, &read)).map(|it| it.name));
        let has_settings = paths.iter().any(|path| matches!(*path, "pytest.ini" | "conftest.py" | "tests/conftest.py"));
        let may_have_python = paths.iter().any(|path| path.ends_with(".py"));
        let has_python = others.is_empty()
            || has_settings
            || (may_have_python && !workspace.snapshot(&Cancel::new())?.suite().is_empty());
        Ok(Self { has_python, others, ..Self::default() })
    }

    /// The languages of the tests with these ids, or else Python.
    #[doc(hidden)]
    pub fn of_tests<'a>(ids: impl Iterator<Item = &'a str> + Clone) -> Self {
        let paths = || ids.clone().map(|id| rtp_core::TestId::new(id).path());
        let others = Vec::from_iter(BUILT_IN.iter().filter(|it| paths().any(it.claims)).map(|it| it.name));
        Self { has_python: others.is_empty() || paths().any(|path| path.ends_with(".py")), others, ..Self::default() }
    }

    /// Takes these of the [`RUNNERS`](crate::RUNNERS) where a project could use several.
    #[doc(hidden)]
    pub fn with_runners(self, runners: Vec<String>) -> Self {
        Self { runners, ..self }
    }

    /// Python alone if it is among these. The others then count as [left out](Self::left_out).
    #[doc(hidden)]
    pub fn preferring_python(self) -> Self {
        if self.has_python && self.has_others() { Self { left_out: self.others, ..Self::default() } } else { self }
    }

    /// The languages that were found and not taken.
    #[doc(hidden)]
    pub fn left_out(&self) -> &[&'static str] {
        &self.left_out
    }

    /// Their names.
    pub fn names(&self) -> Vec<&'static str> {
        self.has_python.then_some(PYTHON).into_iter().chain(self.others.iter().copied()).collect()
    }

    /// Whether Python is among them.
    #[doc(hidden)]
    pub fn has_python(&self) -> bool {
        self.has_python
    }

    /// Whether any language but Python is.
    #[doc(hidden)]
    pub fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// Python by itself, and the others together, leaving out a part that is empty. Mutants are tried in these parts.
    #[doc(hidden)]
    pub fn python_apart(&self) -> Vec<Self> {
        let python = self.has_python.then(|| Self { others: Vec::new(), ..self.clone() });
        python.into_iter().chain(self.has_others().then(|| Self { has_python: false, ..self.clone() })).collect()
    }

    pub(crate) fn built_in(&self) -> impl Iterator<Item = &'static BuiltIn> {
        BUILT_IN.iter().filter(|language| self.others.contains(&language.name))
    }

    /// `workspace`, which reads Python, reading these languages.
    pub fn apply(&self, workspace: Workspace) -> Workspace {
        let workspace = if self.has_python { workspace } else { workspace.without_language(PYTHON) };
        self.built_in().fold(workspace, |workspace, language| (language.add_to)(workspace))
    }
}
