//! Finds a class from its name. Its package is the end of its folder's path, in whichever module that is.

use std::collections::HashMap;

use rtp_core::{Definition, DefinitionKind, SourceFile, Sources};

use super::outline::PACKAGE;
use crate::paths::{self, folder_of};

pub(super) struct Classes {
    /// The files of each name, without `.java`.
    files: HashMap<String, Vec<String>>,
    /// The folders that have a build.
    pub projects: Vec<String>,
}

/// The package that a file declares.
pub(super) fn package_of(file: &SourceFile) -> &str {
    file.imports().find(|import| import.binding() == PACKAGE).map_or("", |import| import.module())
}

fn is_class(definition: &Definition) -> bool {
    definition.kind() == DefinitionKind::Class
}

impl Classes {
    pub fn new(paths: &[&str], projects: Vec<&str>) -> Self {
        let mut files: HashMap<String, Vec<String>> = HashMap::new();
        for path in paths {
            files
                .entry(paths::split(path).1.trim_end_matches(".java").to_owned())
                .or_default()
                .push((*path).to_owned());
        }
        Self { files, projects: projects.into_iter().map(str::to_owned).collect() }
    }

    /// The files that may hold the class `name` of `package`.
    fn files_of<'a>(&'a self, package: &str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let end = self.files.get(name).map(|_| format!("/{}", package.replace('.', "/"))).unwrap_or_default();
        let is_in_package = move |path: &&String| end == "/" || format!("/{}", folder_of(path)).ends_with(&end);
        self.files.get(name).into_iter().flatten().filter(is_in_package).map(String::as_str)
    }

    /// The class or member `name` of a package or a class. Of two in different modules, the one nearer to `from` counts.
    fn member(&self, from: &str, module: &str, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        let (package, last) = module.rsplit_once('.').unwrap_or(("", module));
        if last.starts_with(char::is_uppercase) {
            return self.member(from, package, last, sources)?.children().find(|member| member.name() == name);
        }
        let shared = |path: &&str| path.bytes().zip(from.bytes()).take_while(|(one, other)| one == other).count();
        sources.file(self.files_of(module, name).max_by_key(shared)?)?.definitions_named(name).find(is_class)
    }

    pub fn find(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        let (first, rest) = name.split_once('.').map_or((name, None), |(first, rest)| (first, Some(rest)));
        let own = file.definitions_named(first).find(is_class).or_else(|| file.definitions_named(first).next());
        let found = own.or_else(|| {
            let named = file.imports().filter(|import| import.binding() == first);
            let imports = named.chain(file.imports().filter(|import| import.member() == Some("*")));
            let mut modules = imports.map(|import| import.module()).chain(package_of(file).is_empty().then_some(""));
            modules.find_map(|module| self.member(file.path(), module, first, sources))
        });
        match (found, name.rsplit_once('.')) {
            (Some(found), _) => rest
                .into_iter()
                .flat_map(|rest| rest.split('.'))
                .try_fold(found, |outer, name| outer.children().find(|it| it.name() == name)),
            (None, whole) => whole.and_then(|(module, name)| self.member(file.path(), module, name, sources)),
        }
    }
}
