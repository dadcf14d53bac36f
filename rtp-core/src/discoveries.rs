//! What each language of a workspace made of the project's settings and layout.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::languages::Languages;
use crate::{Discovery, Project, Warning, text};

/// Everything that the languages are told, apart from the settings that they read for themselves.
#[derive(Default, PartialEq)]
pub(crate) struct Layout {
    /// The files that some language claims, sorted.
    pub paths: Vec<Arc<str>>,
    pub expected_tests: Arc<BTreeSet<String>>,
}

pub(crate) struct Discoveries {
    pub languages: Languages,
    /// One for each language.
    pub each: Vec<Box<dyn Discovery>>,
    pub layout: Layout,
    pub warnings: Vec<Warning>,
    /// The hash of each file that a language read, or `None` where there was no such file.
    settings: BTreeMap<String, Option<u64>>,
}

impl Discoveries {
    pub fn new(languages: &Languages, layout: Layout, read_file: &dyn Fn(&str) -> Option<String>) -> Self {
        let (settings, warnings) = (RefCell::default(), RefCell::default());
        let mut each = Vec::new();
        for (position, language) in languages.0.iter().enumerate() {
            let paths = layout.paths.iter().map(|path| &**path);
            each.push(language.discover(&Project {
                paths: paths.filter(|path| languages.position_for(path) == Some(position)).collect(),
                expected_tests: &layout.expected_tests,
                read_file,
                settings: &settings,
                warnings: &warnings,
            }));
        }
        Self { languages: languages.clone(), each, layout, warnings: warnings.take(), settings: settings.take() }
    }

    /// Whether every file of settings still reads as it did.
    pub fn has_current_settings(&self, read_file: &dyn Fn(&str) -> Option<String>) -> bool {
        self.settings.iter().all(|(path, hash)| read_file(path).map(text::hash) == *hash)
    }

    pub fn is_settings_file(&self, path: &str) -> bool {
        self.settings.contains_key(path)
    }

    /// Whether the file at `path` belongs in a snapshot.
    pub fn wants(&self, path: &str) -> bool {
        self.languages.claiming(path).is_some() || self.each.iter().any(|discovery| discovery.needs_text_file(path))
    }

    /// The discovery of the language that claims `path`.
    pub fn of_file(&self, path: &str) -> Option<&dyn Discovery> {
        self.languages.position_for(path).map(|position| &*self.each[position])
    }

    /// A source file is judged by its own language, and any other file by all of them.
    pub fn is_test_code(&self, path: &str) -> bool {
        match self.of_file(path) {
            Some(discovery) => discovery.is_test_code(path),
            None => self.each.iter().any(|discovery| discovery.is_test_code(path)),
        }
    }
}
