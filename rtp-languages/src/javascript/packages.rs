//! The `package.json` files of a project.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::paths::{self, inside, join};

#[derive(Default)]
pub(super) struct Packages {
    pub by_folder: BTreeMap<String, Value>,
}

/// A file of settings, which may have comments and trailing commas. One that cannot be read is null.
pub(super) fn parse(mut text: String) -> Value {
    json_strip_comments::strip(&mut text).ok().and_then(|()| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// Whether a manifest has a script `test` other than the placeholder that `npm init` writes.
pub(super) fn has_test_script(manifest: &Value) -> bool {
    manifest["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"))
}

impl Packages {
    pub fn read(files: &[&str], read: &dyn Fn(&str) -> Option<String>) -> Self {
        let manifest = |folder: &str| Some((folder.to_owned(), parse(read(&join(folder, "package.json"))?)));
        Self { by_folder: paths::all_folders(files.iter().copied()).into_iter().filter_map(manifest).collect() }
    }

    /// The folders of the packages around `path`, the nearest first. Samples and fixtures do not count.
    pub fn around<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> {
        paths::folders_around(path).filter(|folder| self.by_folder.contains_key(*folder) && !paths::is_aside(folder))
    }

    pub fn path_in_package<'a>(&self, path: &'a str) -> &'a str {
        self.around(path).next().and_then(|folder| inside(folder, path)).unwrap_or(path)
    }

    /// Without any package, every file with the name of a test counts.
    pub fn may_have_tests(&self, path: &str) -> bool {
        super::is_named_for_tests(self.path_in_package(path))
            && (self.by_folder.is_empty() || self.around(path).next().is_some())
    }
}
