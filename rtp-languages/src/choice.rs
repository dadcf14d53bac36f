//! Chooses the languages whose tests a command is about.

use std::fmt;

use rtp_core::{Error, Result, TestId, Workspace};

use crate::{DEFAULT, LanguageSupport, OTHERS};

type Support = &'static dyn LanguageSupport;

/// A choice among the languages of this build, and any of your own. The default is Python alone.
///
/// ```no_run
/// # use rtp_core::{Cancel, Workspace};
/// # use rtp_languages::Languages;
/// let mut workspace = Workspace::open(".");
/// let languages = Languages::found_in(&mut workspace)?;
/// let snapshot = languages.apply(workspace).snapshot(&Cancel::new())?;
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Languages {
    pub(crate) chosen: Vec<Support>,
    /// Those that were found and not taken.
    left_out: Vec<&'static str>,
    pub(crate) runners: Vec<String>,
}

impl Default for Languages {
    fn default() -> Self {
        Self::of(Vec::new())
    }
}

fn built_in() -> impl Iterator<Item = Support> {
    [DEFAULT].into_iter().chain(OTHERS.iter().copied())
}

fn names_of(language: Support) -> impl Iterator<Item = &'static str> {
    [language.name()].into_iter().chain(language.aliases().iter().copied())
}

impl Languages {
    /// These, or else the default.
    fn of(chosen: Vec<Support>) -> Self {
        let chosen = if chosen.is_empty() { vec![DEFAULT] } else { chosen };
        Self { chosen, left_out: Vec::new(), runners: Vec::new() }
    }

    /// Every language of this build.
    pub fn all() -> Self {
        Self::of(built_in().collect())
    }

    /// The languages with these names: `python`, `rust`, `javascript`, `go` and `java`. `typescript` means `javascript`,
    /// which has both. A name that this build does not know is an error.
    pub fn named<S: AsRef<str>>(names: &[S]) -> Result<Self> {
        let (names, known) = (Vec::from_iter(names.iter().map(|it| it.as_ref().to_lowercase())), Self::known_names());
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::other(format!("unknown language `{name}`; this build has {}", known.join(", "))));
        }
        let is_named = |language: &Support| names_of(*language).any(|own| names.iter().any(|name| name == own));
        Ok(Self::of(built_in().filter(is_named).collect()))
    }

    /// Every name that [`named`](Self::named) takes.
    pub fn known_names() -> Vec<&'static str> {
        built_in().flat_map(names_of).collect()
    }

    /// Every language that the project seems to have tests in, or else the default.
    pub fn found_in(workspace: &mut Workspace) -> Result<Self> {
        let owned = Vec::from_iter(workspace.paths()?.into_iter().map(str::to_owned));
        let (paths, mut found) = (Vec::from_iter(owned.iter().map(String::as_str)), Vec::new());
        for &language in OTHERS {
            if language.is_used_in(&paths, workspace)? {
                found.push(language);
            }
        }
        // The default may have to read the project to answer, so it is asked only if that matters.
        if !found.is_empty() && DEFAULT.is_used_in(&paths, workspace)? {
            found.insert(0, DEFAULT);
        }
        Ok(Self::of(found))
    }

    /// The languages of the tests with these ids, or else the default.
    pub fn of_tests<'a>(ids: impl Iterator<Item = &'a str> + Clone) -> Self {
        Self::of(built_in().filter(|it| ids.clone().any(|id| it.claims(TestId::new(id).path()))).collect())
    }

    /// A language of your own, alone.
    pub fn only(language: &'static dyn LanguageSupport) -> Self {
        Self::of(vec![language])
    }

    /// Adds a language of your own. Of two that claim a file, the later one has it.
    pub fn with(mut self, language: &'static dyn LanguageSupport) -> Self {
        self.chosen.push(language);
        self
    }

    /// Takes these of the [`RUNNERS`](crate::RUNNERS) where a project could use several.
    pub fn with_runners(self, runners: Vec<String>) -> Self {
        Self { runners, ..self }
    }

    /// The default language alone if it is among these. The others then count as left out.
    pub fn preferring_the_default(self) -> Self {
        match self.names()[..] {
            [first, ref others @ ..] if first == DEFAULT.name() => {
                Self { left_out: others.to_vec(), ..Self::default() }
            }
            _ => self,
        }
    }

    /// The languages that were found and [not taken](Self::preferring_the_default).
    pub fn left_out(&self) -> Vec<String> {
        self.left_out.iter().map(|&name| name.to_owned()).collect()
    }

    /// Their names.
    pub fn names(&self) -> Vec<&'static str> {
        self.chosen.iter().map(|language| language.name()).collect()
    }

    /// The one of them that a file is in.
    pub fn of_file(&self, path: &str) -> Option<&'static dyn LanguageSupport> {
        self.chosen.iter().rev().find(|language| language.claims(path)).copied()
    }

    /// Whether the lines that each test runs can be recorded in all of them.
    pub fn record_lines(&self) -> bool {
        self.apply(Workspace::in_memory()).languages().all(|language| language.has_recorder())
    }

    /// The groups in which their mutants are tried: each with an environment of its own alone, and the others together.
    #[cfg(feature = "run")]
    pub fn groups(&self) -> Vec<Self> {
        let (alone, together): (Vec<Support>, _) = self.chosen.iter().partition(|it| it.environment_maker().is_some());
        let groups = alone.into_iter().map(|language| vec![language]).chain([together]);
        groups.filter(|chosen| !chosen.is_empty()).map(|chosen| Self { chosen, ..self.clone() }).collect()
    }

    /// `workspace`, which reads the default language, reading these.
    pub fn apply(&self, mut workspace: Workspace) -> Workspace {
        if !self.names().contains(&DEFAULT.name()) {
            workspace = workspace.without_language(DEFAULT.name());
        }
        self.chosen.iter().fold(workspace, |workspace, language| language.add_to(workspace))
    }
}

impl fmt::Display for Languages {
    /// Such as "Python or Go".
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles = self.chosen.iter().map(|language| {
            let mut letters = language.name().chars();
            String::from_iter(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters))
        });
        formatter.write_str(&Vec::from_iter(titles).join(" or "))
    }
}

impl fmt::Debug for Languages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.names()).finish()
    }
}
