//! The packages, targets and workspaces that a project's `Cargo.toml` files describe.

use std::collections::BTreeMap;

use rtp_core::Warning;
use toml::{Table, Value};

use crate::paths::{self, inside, join};

/// What Cargo builds from one root file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    /// One of `lib`, `bin`, `test`, `example` and `bench`.
    pub kind: &'static str,
    pub name: String,
    pub root: String,
    /// Whether a plain `cargo test` builds it as a test, whatever features are on.
    pub is_tested: bool,
    pub has_harness: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Package {
    pub folder: String,
    pub name: String,
    /// The library first.
    pub targets: Vec<Target>,
    pub has_doctests: bool,
    /// The folder of the project that it is a member of, if there is one.
    pub workspace: Option<String>,
    /// Whether `cargo test` in that folder takes it.
    pub is_default_member: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Packages {
    by_folder: BTreeMap<String, Package>,
    /// The folders of the outermost manifests, but for samples. A package by itself counts as a workspace.
    pub workspaces: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl Packages {
    /// `files` are the project's Rust files, sorted.
    pub fn read(files: &[&str], read: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut found = Self::default();
        let mut tops: Vec<Table> = Vec::new();
        for folder in paths::all_folders(files.iter().copied()) {
            let path = join(folder, "Cargo.toml");
            let Some(text) = read(&path) else { continue };
            // Cargo will name the fault when it runs. Until then the usual layout is assumed.
            let manifest = text.parse::<Table>().unwrap_or_else(|error| {
                let is_ours = !paths::is_aside(folder);
                found.warnings.extend(is_ours.then(|| Warning::new(&path, format!("not read: {}", error.message()))));
                Table::from_iter([("package".to_owned(), Value::Table(Table::new()))])
            });
            let mut project = found.workspaces.iter().position(|workspace| inside(workspace, &path).is_some());
            if project.is_none() && !paths::is_aside(folder) {
                found.workspaces.push(folder.to_owned());
                tops.push(manifest.clone());
                project = Some(tops.len() - 1);
            }
            if let Some(mut package) = Package::read(folder, &manifest, files) {
                if let Some(at) = project {
                    package.join(&found.workspaces[at], &tops[at], &manifest);
                }
                found.by_folder.insert(folder.to_owned(), package);
            }
        }
        found
    }

    pub fn all(&self) -> impl Iterator<Item = &Package> {
        self.by_folder.values()
    }

    pub fn around(&self, path: &str) -> Option<&Package> {
        paths::folders_around(path).find_map(|folder| self.by_folder.get(folder))
    }

    /// The folder of the manifest that Cargo would find from `path`.
    pub fn manifest_around(&self, path: &str) -> Option<&str> {
        let known = |folder: &str| {
            let package = self.by_folder.get(folder).map(|package| &package.folder);
            package.or(self.workspaces.iter().find(|workspace| *workspace == folder))
        };
        paths::folders_around(path).find_map(known).map(String::as_str)
    }

    pub fn path_in_package<'a>(&self, path: &'a str) -> &'a str {
        self.around(path).and_then(|package| inside(&package.folder, path)).unwrap_or(path)
    }

    /// Whether `cargo test` may look for tests in the file. Without any manifest, every file counts.
    pub fn tests(&self, path: &str) -> bool {
        let Some(package) = self.around(path) else { return self.by_folder.is_empty() };
        let is_beside = |target: &Target| target.root == path || inside(paths::folder_of(&target.root), path).is_some();
        let is_tested = |target: &&Target| target.is_tested || matches!(target.kind, "lib" | "bin" | "test");
        package.workspace.is_some() && package.targets.iter().filter(is_tested).any(is_beside)
    }
}

impl Package {
    /// Notes whether it is a member of the project in the folder `project`, whose manifest is `top`.
    fn join(&mut self, project: &str, top: &Table, manifest: &Table) {
        let folder = inside(project, &self.folder).unwrap_or_default();
        let lists = |key: &str| {
            let patterns = top.get("workspace")?.get(key)?.as_array()?.iter().filter_map(Value::as_str);
            let glob = |pattern| globset::GlobBuilder::new(&join("", pattern)).literal_separator(true).build().ok();
            Some(patterns.filter_map(glob).any(|glob| glob.compile_matcher().is_match(folder)))
        };
        // A package that a member depends on by its path is a member too, so any that does not stand apart counts.
        let stands_apart = !top.contains_key("workspace")
            || manifest.contains_key("workspace")
            || paths::is_aside(folder)
            || lists("exclude") == Some(true);
        if folder.is_empty() || lists("members") == Some(true) || !stands_apart {
            self.is_default_member =
                lists("default-members").unwrap_or(folder.is_empty() || !top.contains_key("package"));
            self.workspace = Some(project.to_owned());
        }
    }

    fn read(folder: &str, manifest: &Table, files: &[&str]) -> Option<Self> {
        let package = manifest.get("package")?;
        let name = package.get("name").and_then(Value::as_str).unwrap_or_default();
        let has = |path: &String| files.binary_search(&path.as_str()).is_ok();
        let flag = |table: Option<&Value>, key: &str| table?.get(key)?.as_bool();
        let mut targets: Vec<Target> = Vec::new();
        let mut add = |kind, name: &str, usual: &[String], table: Option<&Value>| {
            let written = table.and_then(|table| Some(join(folder, table.get("path")?.as_str()?)));
            let Some(root) = written.or_else(|| usual.iter().map(|path| join(folder, path)).find(has)) else { return };
            let is_tested = flag(table, "test").unwrap_or(matches!(kind, "lib" | "bin" | "test"))
                && table.is_none_or(|table| table.get("required-features").is_none());
            if !targets.iter().any(|known| known.kind == kind && (known.root == root || known.name == name)) {
                let has_harness = flag(table, "harness") != Some(false);
                targets.push(Target { kind, name: name.to_owned(), root, is_tested, has_harness });
            }
        };

        let library = manifest.get("lib");
        let library_name = library.and_then(|table| table.get("name")?.as_str()).unwrap_or(name).replace('-', "_");
        add("lib", &library_name, &["src/lib.rs".to_owned()], library);
        let kinds = [("bin", "src/bin", "autobins"), ("test", "tests", "autotests")];
        let further = [("example", "examples", "autoexamples"), ("bench", "benches", "autobenches")];
        for (kind, usual_folder, switch) in kinds.into_iter().chain(further) {
            let usual = |own: &str| {
                let main = (kind == "bin" && own == name).then(|| "src/main.rs".to_owned());
                Vec::from_iter(
                    main.into_iter().chain([".rs", "/main.rs"].map(|end| format!("{usual_folder}/{own}{end}"))),
                )
            };
            for table in manifest.get(kind).and_then(Value::as_array).into_iter().flatten() {
                let own = table.get("name").and_then(Value::as_str).unwrap_or_default();
                add(kind, own, &usual(own), Some(table));
            }
            let start = join(folder, usual_folder);
            let from_start = files[files.partition_point(|path| *path < start.as_str())..].iter();
            let found = from_start.take_while(|path| path.starts_with(&start)).filter_map(|path| inside(&start, path));
            let found = found.filter_map(|path| path.strip_suffix("/main.rs").or(path.strip_suffix(".rs")));
            if flag(Some(package), switch) != Some(false) {
                for own in [name].into_iter().chain(found.filter(|own| !own.contains('/'))) {
                    add(kind, own, &usual(own), None);
                }
            }
        }
        let has_doctests =
            targets.first().is_some_and(|it| it.kind == "lib") && flag(library, "doctest") != Some(false);
        Some(Self {
            folder: folder.to_owned(),
            name: name.to_owned(),
            targets,
            has_doctests,
            workspace: None,
            is_default_member: false,
        })
    }
}
