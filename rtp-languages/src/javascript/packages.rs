//! The `package.json` files of a project.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use serde_json::Value;
use yaml_rust2::YamlLoader;

use crate::paths::{self, inside, join};

#[derive(Default)]
pub(super) struct Packages {
    pub by_folder: BTreeMap<String, Value>,
    /// For each member of a workspace, the folder of the workspace's root.
    pub workspace_of: BTreeMap<String, String>,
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
        let by_folder = BTreeMap::from_iter(paths::all_folders(files.iter().copied()).into_iter().filter_map(manifest));
        let mut workspace_of = BTreeMap::new();
        for (root, manifest) in by_folder.iter().filter(|(root, _)| !paths::is_aside(root)) {
            let patterns = member_patterns(manifest, read(&join(root, "pnpm-workspace.yaml")));
            for folder in by_folder.keys() {
                if inside(root, folder).is_some_and(|path| !path.is_empty() && is_member(path, &patterns)) {
                    workspace_of.insert(folder.clone(), root.clone());
                }
            }
        }
        Self { by_folder, workspace_of }
    }

    /// Whether the package in `folder` is a sample or a fixture. A member of a workspace is none, whatever its name.
    pub fn is_aside(&self, folder: &str) -> bool {
        paths::is_aside(folder) && !self.workspace_of.contains_key(folder)
    }

    /// The folders of the packages around `path`, the nearest first. Samples and fixtures do not count.
    pub fn around<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> {
        paths::folders_around(path).filter(|folder| self.by_folder.contains_key(*folder) && !self.is_aside(folder))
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

fn member_patterns(manifest: &Value, pnpm_settings: Option<String>) -> Vec<String> {
    if let Some(text) = pnpm_settings {
        let documents = YamlLoader::load_from_str(&text).unwrap_or_default();
        let listed = documents.iter().filter_map(|document| document["packages"].as_vec()).flatten();
        return listed.filter_map(|pattern| pattern.as_str()).map(str::to_owned).collect();
    }
    let listed = manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array());
    listed.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// A pattern that begins with `!` excludes.
fn is_member(path: &str, patterns: &[String]) -> bool {
    // The managers look for manifests, so that `packages/**` takes in `packages` itself.
    let matches = |pattern: &str| {
        let glob = GlobBuilder::new(&join(pattern, "package.json")).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(join(path, "package.json")))
    };
    patterns.iter().any(|pattern| matches(pattern))
        && !patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
}
