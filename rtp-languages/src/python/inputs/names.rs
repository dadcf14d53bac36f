//! Follows a name through imports to the statements that bind it.
//!
//! Where Python would take the first of several modules, this takes them all, since the search path is not known.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::project::{FileId, Project};
use super::source::{Import, Kind, first_name};
use crate::inputs::disk::ABSENT;
use crate::paths::folder_of;

/// A name is followed through no more imports than this. Only a circle has more.
const MOST_STEPS: usize = 200;

/// A statement, by its file and its index there.
pub(super) type StatementId = (FileId, usize);
/// A function, by its file and its index there.
pub(super) type FunctionId = (FileId, usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Module(FileId),
    /// A statement that binds the name, and the attributes that are taken of its value.
    Bound(StatementId, String),
    /// The whole dotted name of something that is not the project's.
    Library(String),
}

#[derive(Default)]
pub(super) struct Found {
    pub targets: Vec<Target>,
    /// Each name that was looked up on the way, with its file.
    pub trail: Vec<(FileId, String)>,
    seen: HashSet<(FileId, String)>,
}

/// What an import's dotted name leads to.
#[derive(Default)]
pub(super) struct Imported {
    pub modules: Vec<FileId>,
    /// Those, and the packages that are imported on the way.
    pub all: Vec<FileId>,
    pub is_library: bool,
}

/// What has been worked out so far.
#[derive(Default)]
pub(super) struct Names {
    imported: HashMap<(String, String), Arc<Imported>>,
    found: HashMap<(FileId, String), Arc<Found>>,
    starred: HashMap<FileId, Arc<Vec<FileId>>>,
    lineages: HashMap<StatementId, Arc<Lineage>>,
}

/// A class and all that it inherits from.
#[derive(Default)]
pub(super) struct Lineage {
    pub classes: Vec<StatementId>,
    /// The dotted names of the bases that are not classes of the project. That of a variable is empty.
    pub others: Vec<String>,
}

impl Project {
    pub fn import(&mut self, from: FileId, module: &str) -> Arc<Imported> {
        let file = self.file(from);
        let key = (folder_of(&file.path).to_owned(), module.to_owned());
        if let Some(known) = self.names.imported.get(&key) {
            return known.clone();
        }
        let dotted = module.trim_start_matches('.');
        let (mut imported, mut names) = (Imported::default(), dotted.split('.').filter(|name| !name.is_empty()));
        if dotted.len() < module.len() {
            let folder = (0..module.len() - dotted.len()).fold(&*file.path, |path, _| folder_of(path));
            imported.modules.push(self.load(&crate::inputs::disk::join(folder, "__init__.py")));
        } else if let Some(first) = names.next() {
            let outermost = self.packages_around(from).first().map_or(file.clone(), |&package| self.file(package));
            let beside = folder_of(outermost.package_folder().unwrap_or(&outermost.path)).to_owned();
            let mut folders = [vec![beside, String::new()], self.roots.clone()].concat();
            folders.sort_unstable();
            folders.dedup();
            imported.modules = folders.iter().flat_map(|folder| self.modules_in(folder, first)).collect();
            imported.is_library = imported.modules.iter().all(|&id| self.file(id).hash == ABSENT);
        }
        imported.all.clone_from(&imported.modules);
        for name in names {
            imported.modules = imported.modules.iter().flat_map(|&id| self.submodules(id, name)).collect();
            imported.all.extend(&imported.modules);
        }
        // A folder without `__init__.py` is the project's own if it has the module.
        imported.is_library &= imported.modules.iter().all(|&id| self.file(id).hash == ABSENT);
        self.names.imported.entry(key).or_insert(Arc::new(imported)).clone()
    }

    pub fn submodules(&mut self, id: FileId, name: &str) -> Vec<FileId> {
        self.file(id).package_folder().map_or_else(Vec::new, |folder| self.modules_in(folder, name))
    }

    /// The files whose top level an import runs, unless they have been imported before.
    pub fn files_run_by(&mut self, from: FileId, import: &Import) -> Vec<FileId> {
        let imported = self.import(from, &import.module);
        let mut files = imported.all.clone();
        if let Some(name) = &import.name {
            files.extend(imported.modules.iter().flat_map(|&id| self.submodules(id, name)));
        }
        files
    }

    /// What a dotted name in a file stands for. `local` are the imports of the code that uses it.
    pub fn resolve(&mut self, id: FileId, dotted: &str, local: &[Import]) -> Arc<Found> {
        let (first, rest) = first_name(dotted);
        let is_global = local.iter().all(|import| import.bound() != first);
        if let Some(known) = self.names.found.get(&(id, dotted.to_owned())).filter(|_| is_global) {
            return known.clone();
        }
        let mut found = Found::default();
        for import in local.iter().filter(|import| import.bound() == first) {
            self.follow(id, import, rest, &mut found);
        }
        self.look_up(id, dotted, &mut found);
        let found = Arc::new(found);
        if is_global {
            self.names.found.insert((id, dotted.to_owned()), found.clone());
        }
        found
    }

    /// What a string such as `shop.cart:total` stands for.
    pub fn resolve_string(&mut self, id: FileId, text: &str) -> Found {
        let (dotted, mut found) = (text.replace(':', "."), Found::default());
        let (first, rest) = first_name(&dotted);
        self.follow(id, &Import { module: first.to_owned(), ..Import::default() }, rest, &mut found);
        found
    }

    fn look_up(&mut self, id: FileId, dotted: &str, found: &mut Found) {
        if dotted.is_empty() {
            return found.targets.push(Target::Module(id));
        }
        if found.seen.len() > MOST_STEPS || !found.seen.insert((id, dotted.to_owned())) {
            return;
        }
        let (file, (name, rest)) = (self.file(id), first_name(dotted));
        found.trail.push((id, name.to_owned()));
        for &index in file.binders_of(name) {
            let statement = &file.module.statements[index];
            for import in statement.uses.imports.iter().filter(|import| import.bound() == name) {
                self.follow(id, import, rest, found);
            }
            if statement.kind != Kind::Import {
                found.targets.push(Target::Bound((id, index), rest.to_owned()));
            }
        }
        let (providers, libraries) = self.star_imports_with(id, name);
        for provider in providers {
            found.trail.push((provider, "__all__".to_owned()));
            self.look_up(provider, dotted, found);
        }
        found.targets.extend(libraries.into_iter().map(|module| Target::Library(format!("{module}.{dotted}"))));
        for submodule in self.submodules(id, name) {
            self.look_up(submodule, rest, found);
        }
    }

    fn follow(&mut self, from: FileId, import: &Import, rest: &str, found: &mut Found) {
        let is_whole = import.name.is_some() || import.alias.is_some();
        let module = if is_whole { &import.module } else { import.bound() };
        let parts = [import.name.as_deref().unwrap_or_default(), rest];
        let inside = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(".");
        let imported = self.import(from, module);
        // A folder without `__init__.py` may be a package, or merely have the name of one.
        let next = first_name(&inside).0;
        let is_package = imported.modules.iter().any(|&id| !self.submodules(id, next).is_empty());
        if imported.is_library && !is_package {
            return found.targets.push(Target::Library(format!("{module}.{inside}").trim_end_matches('.').to_owned()));
        }
        for &id in &imported.modules {
            self.look_up(id, &inside, found);
        }
    }

    /// The modules that a file imports all of and that have this name, and the libraries that may.
    pub fn star_imports_with(&mut self, id: FileId, name: &str) -> (Vec<FileId>, Vec<String>) {
        let (file, mut providers, mut libraries) = (self.file(id), Vec::new(), Vec::new());
        let imports = file.binders_of("*").iter().flat_map(|&index| &file.module.statements[index].uses.imports);
        for import in imports.filter(|import| import.bound() == "*") {
            let imported = self.import(id, &import.module);
            if imported.is_library && file.binders_of(name).is_empty() {
                libraries.push(import.module.clone());
            }
            for &module in &imported.modules {
                let starred = self.starred(module);
                let has_name = |&other: &FileId| {
                    let other_file = self.file(other);
                    let binds = other_file.binders.contains_key(name) || other_file.module.is_opaque;
                    binds || !self.submodules(other, name).is_empty()
                };
                if starred.iter().any(has_name) {
                    providers.push(module);
                }
            }
        }
        (providers, libraries)
    }

    /// A file, and those that it imports all of, directly or not.
    pub fn starred(&mut self, id: FileId) -> Arc<Vec<FileId>> {
        if let Some(known) = self.names.starred.get(&id) {
            return known.clone();
        }
        let (mut all, mut next) = (indexmap::IndexSet::from([id]), 0);
        while let Some(&other) = all.get_index(next) {
            let file = self.file(other);
            for import in file.binders_of("*").iter().flat_map(|&index| &file.module.statements[index].uses.imports) {
                if import.bound() == "*" {
                    all.extend(&self.import(other, &import.module).modules);
                }
            }
            next += 1;
        }
        self.names.starred.entry(id).or_insert(Arc::new(Vec::from_iter(all))).clone()
    }

    pub fn lineage(&mut self, class: StatementId) -> Arc<Lineage> {
        if let Some(known) = self.names.lineages.get(&class) {
            return known.clone();
        }
        let (mut lineage, mut next) = (Lineage { classes: vec![class], others: Vec::new() }, 0);
        while let Some(&(id, index)) = lineage.classes.get(next) {
            for base in &self.file(id).module.statements[index].bases {
                let found = self.resolve(id, base, &[]);
                lineage.others.extend(found.targets.is_empty().then(|| format!("builtins.{base}")));
                for target in &found.targets {
                    match target {
                        Target::Bound(other, _) if lineage.classes.contains(other) => {}
                        Target::Bound(other, _) if self.is_definition(*other) => lineage.classes.push(*other),
                        Target::Library(name) => lineage.others.push(name.clone()),
                        _ => lineage.others.push(String::new()),
                    }
                }
            }
            next += 1;
        }
        self.names.lineages.entry(class).or_insert(Arc::new(lineage)).clone()
    }

    /// Whether a statement defines a class or a function, if only under a condition.
    pub fn is_definition(&self, (id, index): StatementId) -> bool {
        let module = &self.file(id).module;
        module.statements[index].kind == Kind::Class || !module.functions_of(index).is_empty()
    }

    /// The methods that a class defines or inherits, and whose names are wanted.
    pub fn methods(&mut self, class: StatementId, is_wanted: impl Fn(&str) -> bool) -> Vec<FunctionId> {
        let mut methods = Vec::new();
        for &(id, index) in &self.lineage(class).classes {
            let module = &self.file(id).module;
            let wanted = module.functions_of(index).filter(|&it| is_wanted(module.functions[it].own_name()));
            methods.extend(wanted.map(|function| (id, function)));
        }
        methods
    }

    /// The functions that a call of a statement's value, or of its attribute `rest`, starts in.
    pub fn functions_called(&mut self, (id, index): StatementId, rest: &str) -> Vec<FunctionId> {
        let module = &self.file(id).module;
        let plain = module.functions_of(index).filter(|&function| !module.functions[function].is_method());
        let mut functions = Vec::from_iter(plain.map(|function| (id, function)));
        let name = super::source::last_name(rest);
        let is_wanted = |method: &str| if rest.is_empty() { is_constructor(method) } else { method == name };
        if functions.is_empty() {
            functions = self.methods((id, index), is_wanted);
        }
        functions
    }
}

pub(super) fn is_constructor(method: &str) -> bool {
    matches!(method, "__new__" | "__init__" | "__post_init__" | "__attrs_post_init__")
}
