//! Turns the names that JUnit gives classes and methods into rtp's ids.

use std::collections::HashMap;

use rtp_core::{DefinitionKind, Snapshot, TestId};

use crate::java::classes::package_of;
use crate::paths::{folder_of, inside};

/// What JUnit and Gradle call a failure of a whole class.
const NO_METHODS: [&str; 4] = ["", "initializationError", "classMethod", "executionError"];

pub(super) struct Ids {
    snapshot: Snapshot,
    /// The files that declare each outermost class, such as `shop.CartTest`. Modules may each have one.
    files: HashMap<String, Vec<String>>,
    /// It stands for the file of a class that only the build knows of, such as Kotlin's.
    pub manifest: String,
}

impl Ids {
    pub fn new(snapshot: Snapshot, project: &str, manifest: &str) -> Self {
        let mut files: HashMap<String, Vec<String>> = HashMap::new();
        let paths = snapshot.suite().files().iter().map(|file| file.path());
        let own = paths.filter(|path| path.ends_with(".java") && inside(project, path).is_some());
        for file in own.filter_map(|path| snapshot.file(path)) {
            for class in file.module().children().filter(|it| it.kind() == DefinitionKind::Class) {
                let name = format!("{}.{}", package_of(file), class.name());
                files.entry(name.trim_start_matches('.').to_owned()).or_default().push(file.path().to_owned());
            }
        }
        Self { snapshot, files, manifest: manifest.to_owned() }
    }

    /// The file of a class such as `shop.CartTest$WhenEmpty`. `module` is the folder of the module that runs it.
    pub fn file(&self, class: &str, module: &str) -> &str {
        let outermost = class.split('$').next().unwrap_or(class);
        let files = self.files.get(outermost).into_iter().flatten();
        // A module's own sources are nearer to it than those of a module inside it.
        let nearest = files.min_by_key(|path| (inside(module, path).is_none(), path.matches('/').count()));
        nearest.unwrap_or(&self.manifest)
    }

    /// The folder of a file's outermost package, such as `cart/src/test/java`.
    pub fn source_root<'a>(&self, path: &'a str) -> &'a str {
        let package = self.snapshot.file(path).map_or("", package_of).replace('.', "/");
        folder_of(path).strip_suffix(&package).unwrap_or(folder_of(path)).trim_end_matches('/')
    }

    /// All files of tests, and the tests that the source shows in each.
    pub fn tests_by_file(&self) -> impl Iterator<Item = (&str, Vec<String>)> {
        let files = self.snapshot.suite().files().iter().filter(|file| file.path().ends_with(".java"));
        files.map(|file| (file.path(), file.tests().iter().map(|test| test.id().to_owned()).collect()))
    }

    /// The id for a method such as `sums(int)[2]`, or that of the file if there is no method.
    pub fn test(&self, class: &str, method: &str, module: &str) -> String {
        let path = self.file(class, module);
        let (name, rest) = method.split_at(method.find(['(', '[', '{']).unwrap_or(method.len()));
        if name == class || NO_METHODS.contains(&method) {
            return path.to_owned();
        }
        let in_file = class.rsplit('.').next().unwrap_or(class);
        if path == self.manifest {
            // The name may be any sentence, and only the package tells two classes apart.
            return format!("{path}::{class}::{}", method.trim_end_matches("()").replace(char::is_control, " "));
        }
        let function = format!("{path}::{}::{name}", in_file.replace('$', "::"));
        let case = rest[rest.find('[').unwrap_or(rest.len())..].trim_matches(['[', ']']);
        if case.is_empty() { function } else { format!("{function}[{}]", case.replace(char::is_control, " ")) }
    }
}

/// The id of a test that shares its name with `earlier` others, as overloaded methods and JUnit 4's cases may.
pub(super) fn numbered(id: &str, earlier: usize) -> String {
    match TestId::new(id).case() {
        _ if earlier == 0 || TestId::new(id).name().is_empty() => id.to_owned(),
        Some(case) => format!("{}[{case} #{}]", TestId::new(id).without_case(), earlier + 1),
        None => format!("{id}[#{}]", earlier + 1),
    }
}
