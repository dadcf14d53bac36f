//! Follows imports and aliases to the definition that a name means.

use super::context::Context;
use super::limits::MAX_LOOKUP_STEPS;
use crate::outline::{DefinitionKind, ImportEntry, Role};
use crate::text::{join_path, split_path};
use crate::{Definition, SourceFile};

/// Looks names up, and remembers the files that it read, since its answers hold only while they do.
pub(super) struct Resolver<'a> {
    pub context: &'a Context<'a>,
    pub read: Vec<SourceFile>,
    steps: u32,
}

impl<'a> Resolver<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, read: Vec::new(), steps: 0 }
    }

    pub fn note(&mut self, file: &SourceFile) {
        if !self.read.contains(file) {
            self.read.push(file.clone());
        }
    }

    /// The file that `from` means by the module `name`, which may be relative.
    pub fn module(&self, from: &SourceFile, name: &str) -> Option<&'a SourceFile> {
        let rest = name.trim_start_matches('.');
        if rest.len() < name.len() {
            let folder = (rest.len()..name.len()).fold(from.path(), |path, _| split_path(path).0);
            return self.module_at(join_path(folder, &rest.replace('.', "/")).trim_end_matches('/'));
        }
        // Several folders may each have a `helpers.py`; the nearest is the likely one.
        let shared = |path: &&str| path.bytes().zip(from.path().bytes()).take_while(|(a, b)| a == b).count();
        let candidates = self.context.modules.paths_of(name).iter().rev().map(|path| &**path);
        self.context.file(candidates.max_by_key(shared)?)
    }

    fn module_at(&self, path: &str) -> Option<&'a SourceFile> {
        self.context.file(&join_path(path, "__init__.py")).or_else(|| self.context.file(&format!("{path}.py")))
    }

    /// The definition that the dotted `name` means inside `scope`, a class or a module.
    pub fn resolve(&mut self, scope: &Definition, name: &str) -> Option<Definition> {
        self.steps = 0;
        self.dotted(scope, name)
    }

    /// What a variable such as `test_b = test_a` stands for; any other definition stands for itself.
    pub fn unalias(&mut self, definition: Definition) -> Definition {
        self.steps = 0;
        self.follow(definition)
    }

    /// What `import`, which is in `file`, binds.
    pub fn import(&mut self, file: &SourceFile, import: &ImportEntry) -> Option<Definition> {
        self.steps = 0;
        self.imported(file, import)
    }

    /// The base that `class` writes as `name`.
    pub fn base(&mut self, class: &Definition, name: &str) -> Option<Definition> {
        let (file, outline) = (class.file(), class.file().outline());
        let found = self.resolve(&file.definition(class.entry().parent), name)?;
        if found != *class {
            return Some(found);
        }
        // In `class TestCart(TestCart)` the base is what the name meant before.
        let import = outline.imports.iter().find(|import| outline.name(import.binding) == name)?;
        self.import(file, import)
    }

    /// Whether the latest lookup met the limit, and so may have missed its answer.
    pub fn ran_out_of_steps(&self) -> bool {
        self.steps >= MAX_LOOKUP_STEPS
    }

    fn follow(&mut self, definition: Definition) -> Definition {
        let scope = definition.file().definition(definition.entry().parent);
        let target = definition.facts(Role::Aliases).next().filter(|target| *target != definition.name());
        target.and_then(|target| self.dotted(&scope, target)).unwrap_or(definition)
    }

    fn dotted(&mut self, scope: &Definition, name: &str) -> Option<Definition> {
        let mut parts = name.split('.').map(str::trim);
        let first = parts.next()?;
        let start = match scope.child(first) {
            Some(found) if self.step() => self.follow(found),
            _ => self.member(&scope.file().module(), first)?,
        };
        parts.try_fold(start, |found, part| self.member(&found, part))
    }

    fn step(&mut self) -> bool {
        self.steps += 1;
        !self.ran_out_of_steps()
    }

    fn member(&mut self, scope: &Definition, name: &str) -> Option<Definition> {
        if !self.step() {
            return None;
        }
        let file = scope.file();
        self.note(file);
        if let Some(found) = scope.child(name) {
            return Some(self.follow(found));
        }
        if scope.kind() != DefinitionKind::Module {
            return None;
        }
        let outline = file.outline();
        let bound_to = |name| {
            outline
                .find_name(name)
                .into_iter()
                .flat_map(|id| outline.imports.iter().filter(move |import| import.binding == id))
        };
        (bound_to(name).find_map(|import| self.imported(file, import))).or_else(|| self.submodule(file, name)).or_else(
            || {
                bound_to("*").find_map(|import| {
                    let module = self.module(file, outline.name(import.module))?;
                    self.member(&module.module(), name)
                })
            },
        )
    }

    fn submodule(&self, package: &SourceFile, name: &str) -> Option<Definition> {
        let (folder, file_name) = split_path(package.path());
        (file_name == "__init__.py").then(|| self.module_at(&join_path(folder, name)))?.map(SourceFile::module)
    }

    fn imported(&mut self, file: &SourceFile, import: &ImportEntry) -> Option<Definition> {
        let name = file.outline().name(import.module);
        let module = self.module(file, name);
        let Some(member) = import.member.map(|member| file.outline().name(member)) else {
            return module.map(SourceFile::module);
        };
        match module {
            // `from . import json` in a package's own `__init__.py` would find only itself.
            Some(module) if module == file => self.submodule(file, member),
            Some(module) => self.member(&module.module(), member),
            None => {
                let separator = if name.ends_with('.') { "" } else { "." };
                self.module(file, &format!("{name}{separator}{member}")).map(SourceFile::module)
            }
        }
    }
}
