//! The folders that a workspace leaves out.

/// Each is kept as the start of its files' paths, such as `tests/e2e/`.
#[derive(Default)]
pub(super) struct ExcludedFolders(Vec<String>);

impl ExcludedFolders {
    pub fn new(folders: &[String]) -> Self {
        let mut prefixes = Vec::new();
        for folder in folders {
            let names: Vec<&str> = folder.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
            // An entry with no name in it would leave out the whole project.
            if !names.is_empty() {
                prefixes.push(names.join("/") + "/");
            }
        }
        Self(prefixes)
    }

    /// The folders as ids spell them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|prefix| prefix.trim_end_matches('/'))
    }

    /// Whether the file at `path` is in one of the folders, at any depth.
    pub fn contains(&self, path: &str) -> bool {
        self.0.iter().any(|prefix| path.starts_with(prefix))
    }
}
