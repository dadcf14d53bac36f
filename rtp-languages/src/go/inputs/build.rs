//! What Go says that it would build: the packages of each test binary, and their files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

pub(in crate::go) const FIELDS: &str = "-json=ImportPath,Name,Dir,Standard,DepOnly,ForTest,Module,DefaultGODEBUG,Error,\
    GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,InvalidGoFiles,EmbedFiles,CFiles,CXXFiles,MFiles,HFiles,FFiles,\
    SFiles,SwigFiles,SwigCXXFiles,SysoFiles,Imports";
/// How the names of the settings begin that alter what is built.
const SETTINGS: &str =
    "CC CGO_ CXX GO386 GOAMD64 GOARCH GOARM GOEXPERIMENT GOFIPS GOFLAGS GOMIPS GOOS GOPPC GORISCV GOVERSION";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listed {
    import_path: String,
    name: String,
    dir: PathBuf,
    standard: bool,
    dep_only: bool,
    for_test: String,
    module: Module,
    #[serde(rename = "DefaultGODEBUG")]
    debug_settings: String,
    error: Option<serde::de::IgnoredAny>,
    imports: Vec<String>,
    /// The lists of files, by their kinds.
    #[serde(flatten)]
    files: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Module {
    pub path: String,
    pub dir: PathBuf,
    pub main: bool,
    pub go_version: String,
}

/// What is compiled together. A tested package makes three: its own files, its tests, and its external tests.
#[derive(Clone, Default)]
pub(super) struct Package {
    /// The import path, which for a package's tests is that of the package. Those with the same share their names.
    pub scope: String,
    pub name: String,
    pub folder: PathBuf,
    pub module: Module,
    pub is_standard: bool,
    pub go_files: Vec<String>,
    /// Assembly, C and the like, and the Go files that use C.
    pub foreign_files: Vec<String>,
    pub embedded_files: Vec<String>,
    /// Those that only vet reads, or that are broken.
    pub unused_files: Vec<String>,
    pub imports: Vec<String>,
    pub debug_settings: String,
    pub has_error: bool,
}

pub(super) struct Build {
    /// By import path, with `.tests` and `_test` for the two kinds of tests.
    pub packages: IndexMap<String, Package>,
    /// The import paths of those that the command names.
    pub tested: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

/// The key of the package that leads to all that is in the test binary of another.
pub(super) fn binary_of(import_path: &str) -> String {
    format!("{import_path}_test")
}

fn plain(import_path: &str) -> &str {
    import_path.split(' ').next().unwrap_or_default()
}

impl Build {
    /// From the output of `go env -json` and of `go list -deps -test`.
    pub fn read(environment: &str, listing: &str) -> serde_json::Result<Self> {
        let mut build =
            Self { packages: IndexMap::new(), tested: Vec::new(), environment: serde_json::from_str(environment)? };
        for listed in serde_json::Deserializer::from_str(listing).into_iter() {
            build.add(listed?);
        }
        Ok(build)
    }

    fn add(&mut self, mut listed: Listed) {
        let path = plain(&listed.import_path).to_owned();
        let mut take = |kind: &str| listed.files.remove(kind).unwrap_or_default();
        let (go_files, tests, external) = (take("GoFiles"), take("TestGoFiles"), take("XTestGoFiles"));
        let (embedded_files, unused_files) =
            (take("EmbedFiles"), [take("IgnoredGoFiles"), take("InvalidGoFiles")].concat());
        let imports = Vec::from_iter(listed.imports.iter().map(|import| plain(import).to_owned()));
        let has_error = listed.error.is_some();
        // Go lists a package before its tests, and those before the program that runs them.
        if let Some(binary) = path.strip_suffix(".test").and_then(|it| self.packages.get_mut(&binary_of(it))) {
            binary.debug_settings = listed.debug_settings;
            binary.has_error |= has_error;
            return;
        } else if path == listed.for_test || path == binary_of(&listed.for_test) {
            let key = if path == listed.for_test { format!("{path}.tests") } else { path };
            if let Some(tests) = self.packages.get_mut(&key) {
                tests.imports.extend(imports);
                (tests.embedded_files, tests.has_error) = (embedded_files, has_error);
            }
            return;
        }
        let Listed { name, dir: folder, module, standard: is_standard, .. } = listed;
        let shared = Package { scope: path.clone(), name, folder, module, is_standard, ..Package::default() };
        if !listed.dep_only && listed.for_test.is_empty() {
            let inside = format!("{path}.tests");
            self.packages
                .insert(inside.clone(), Package { go_files: tests, imports: vec![path.clone()], ..shared.clone() });
            let scope = binary_of(&path);
            self.packages
                .insert(scope.clone(), Package { scope, go_files: external, imports: vec![inside], ..shared.clone() });
            self.tested.push(path.clone());
        }
        let foreign_files = listed.files.into_values().flatten().collect();
        let package = Package { go_files, foreign_files, embedded_files, unused_files, imports, has_error, ..shared };
        self.packages.entry(path).or_insert(package);
    }

    pub fn setting(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    pub fn is_telling(setting: &str) -> bool {
        SETTINGS.split(' ').any(|start| setting.starts_with(start))
    }

    /// Whether a package's files can never change, because its place says which they are.
    pub fn is_fixed(&self, package: &Package) -> bool {
        let cache = self.setting("GOMODCACHE");
        package.is_standard || (!cache.is_empty() && package.folder.starts_with(Path::new(cache)))
    }

    /// The numbers of a package and of all that it imports, however indirectly.
    pub fn linked(&self, top: usize) -> Vec<usize> {
        let mut linked = indexmap::IndexSet::from([top]);
        let mut done = 0;
        while let Some(&package) = linked.get_index(done) {
            linked.extend(self.imported_by(package));
            done += 1;
        }
        linked.into_iter().collect()
    }

    pub fn imported_by(&self, package: usize) -> impl Iterator<Item = usize> {
        self.packages[package].imports.iter().filter_map(|import| self.packages.get_index_of(import))
    }
}
