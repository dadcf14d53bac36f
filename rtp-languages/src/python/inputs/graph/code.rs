//! What code depends on: the names that it uses, the imports that it needs, and the work that was kept for it.

use super::{Graph, Item, input};
use crate::python::inputs::key::Kind;
use crate::python::inputs::names::{Found, FunctionId, StatementId, Target};
use crate::python::inputs::project::FileId;
use crate::python::inputs::source::{self, How, Sight, Uses, first_name, suggests_a_cache};

/// The libraries whose base classes read no docstring or annotation of a method.
const BLIND_BASES: [&str; 8] =
    ["abc", "builtins", "collections", "enum", "io", "typing", "typing_extensions", "unittest"];
/// The standard modules that open files where no recorder sees it.
const READS_IN_C: [&str; 4] = ["dbm", "readline", "shelve", "ssl"];
/// Common compiled packages that leave the opening of files to Python, and the part of one that does not.
const OPENS_IN_PYTHON: &str = "greenlet markupsafe matplotlib msgspec numpy orjson pydantic pydantic_core regex scipy \
    simplejson sqlalchemy wrapt yaml";
const OPENS_IN_C: &str = "scipy.io";

/// Code that asks a module for one of these has fetched it only to learn where it lies.
const PLACES_OF_A_MODULE: [&str; 4] = ["__file__", "__package__", "__path__", "__spec__"];

impl Graph<'_> {
    pub(super) fn items_of_code(&mut self, item: Item) -> Vec<Item> {
        match item {
            Item::Function(function) => self.items_of_function(function),
            Item::KeptWork(function) => self.items_of_kept_work(function),
            // A test that hands in a callback has not made the result for anyone else.
            Item::Helper { function, .. } if self.is_test(function) => Vec::new(),
            Item::Helper { function, is_inner } => {
                let callees = self.caches.callees(&mut self.today.project, function, is_inner).into_iter();
                let helpers = callees.map(|function| Item::Helper { function, is_inner: false });
                helpers.chain([Item::Function(function)]).collect()
            }
            Item::Name(id, name) => self.items_of_name(id, &name),
            Item::NameNotes(id, name) => {
                let file = self.today.project.file(id);
                let functions = file.binders_of(&name).iter().flat_map(|&index| file.module.functions_of(index));
                let describes = |&index: &usize| matches!(&file.module.functions[index], it if !it.is_method() || it.own_name() == "__init__");
                functions.filter(describes).map(|index| Item::FunctionNotes((id, index))).collect()
            }
            Item::FunctionNotes((id, index)) => {
                let file = self.today.project.file(id);
                let found = Vec::from_iter(
                    file.module.functions[index].types.iter().map(|it| self.today.project.resolve(id, it, &[])),
                );
                found.iter().flat_map(|found| self.items_of_found(found, How::Look, false)).collect()
            }
            Item::NotesOfMethods(name) => {
                let is_method =
                    |&&(id, index): &&FunctionId| !self.today.project.file(id).module.functions[index].is_property;
                self.methods[&name].iter().filter(is_method).copied().map(Item::FunctionNotes).collect()
            }
            Item::SignaturesOfMethods(name) => {
                let files = self.methods[&name].iter().map(|&(id, index)| (self.today.project.file(id), index));
                files
                    .map(|(file, index)| input(Kind::Signature, &file.path, &file.module.functions[index].name))
                    .collect()
            }
            Item::AllNotes => self.product_files().map(|id| self.of_file(Kind::AllNotes, id)).collect(),
            Item::AllModules => self.product_files().map(Item::Module).collect(),
            Item::Effects(id) => self.items_of_effects(id),
            Item::Imports(id) => vec![Item::Effects(id)],
            Item::Word(word) => self.items_of_word(&word),
            Item::Import(id) => self.items_of_import(id),
            Item::Module(id) => self.items_of_module(id),
            _ => Vec::new(),
        }
    }

    pub(super) fn is_test(&self, (id, index): FunctionId) -> bool {
        self.test_files.contains(&id)
            && self.today.project.file(id).module.functions[index].own_name().starts_with("test")
    }

    fn product_files(&self) -> impl Iterator<Item = FileId> {
        self.files.iter().copied().filter(|id| !self.test_files.contains(id))
    }

    fn of_file(&self, kind: Kind, id: FileId) -> Item {
        input(kind, &self.today.project.file(id).path, "")
    }

    /// If a file's import breaks, collecting shows that, unless it is imported only once a test runs.
    fn late_import(&self, id: FileId) -> Option<Item> {
        self.loaded.get(&id).filter(|file| !self.recording.imported_early.contains(file)).map(|_| Item::Import(id))
    }

    fn items_of_function(&mut self, (id, index): FunctionId) -> Vec<Item> {
        let file = self.today.project.file(id);
        let function = &file.module.functions[index];
        let mut items = self.items_of_uses(id, &function.uses);
        items.extend(self.caches.fillers(&mut self.today.project, (id, index)).into_iter().map(Item::KeptWork));
        items.extend([Item::Statement((id, function.statement)), Item::Effects(id)]);
        items.extend(function.writes.has_own_state.then_some(Item::KeptWork((id, index))));
        items
    }

    fn items_of_kept_work(&mut self, function: FunctionId) -> Vec<Item> {
        let mut items = vec![Item::Helper { function, is_inner: true }];
        if let Some(under) = self.caches.done_under.get(&function) {
            for &body in &under.ran {
                let Some((id, index)) = self.functions[body as usize] else { continue };
                let first_line = self.today.project.file(id).module.functions[index].lines.0;
                let is_inner = self.recording.bodies[body as usize].1 > first_line;
                items.push(Item::Helper { function: (id, index), is_inner });
            }
            items.extend(under.read.iter().copied().map(Item::Read));
        }
        items
    }

    fn items_of_name(&mut self, id: FileId, name: &str) -> Vec<Item> {
        let file = self.today.project.file(id);
        let mut items = Vec::from_iter(file.binders_of(name).iter().map(|&index| Item::Statement((id, index))));
        if items.is_empty() && name != "__getattr__" && file.binders.contains_key("__getattr__") {
            items.push(Item::Name(id, "__getattr__".to_owned()));
        }
        items.extend(self.late_import(id));
        items.extend((name == "__dict__").then_some(Item::Module(id)));
        items.extend(file.module.is_opaque.then(|| input(Kind::Data, "", "")));
        items
    }

    pub(super) fn items_of_statement(&mut self, (id, index): StatementId) -> Vec<Item> {
        let file = self.today.project.file(id);
        let statement = &file.module.statements[index];
        let mut items = self.items_of_uses(id, &statement.uses);
        items.extend(statement.binds.iter().filter(|name| *name != "*").map(|name| Item::Name(id, name.clone())));
        for function in file.module.functions_of(index) {
            let source = &file.module.functions[function];
            let is_kept = source.is_cached && (!source.is_method() || source.own_name().starts_with("__"));
            if is_kept && self.caches.has_run(&self.today.project, (id, function)) {
                items.push(Item::KeptWork((id, function)));
            }
            items.extend(source.own_name().starts_with("pytest_").then_some(Item::Function((id, function))));
            // A decorator may go by the annotations.
            items.extend(
                (source.is_described && !source.types.is_empty()).then_some(Item::FunctionNotes((id, function))),
            );
        }
        if statement.kind == source::Kind::Class {
            let lineage = self.today.project.lineage((id, index));
            let is_read = !lineage.others.iter().all(|base| BLIND_BASES.contains(&first_name(base).0));
            let mut own = lineage.classes.iter().map(|&(id, index)| (self.today.project.file(id), index));
            let is_made_by_code = own.any(|(file, index)| !file.module.statements[index].metaclasses.is_empty());
            if is_read || is_made_by_code || statement.decorators.iter().any(|name| !source::is_plain_decorator(name)) {
                items.extend(statement.binds.iter().map(|name| Item::NameNotes(id, name.clone())));
            }
            if is_read {
                items.extend(file.module.functions_of(index).map(|method| Item::FunctionNotes((id, method))));
            }
        } else if statement.uses.names.iter().any(|(name, how)| *how == How::Call && suggests_a_cache(name)) {
            for (name, _) in statement.uses.names.iter().filter(|(_, how)| *how == How::Value) {
                for target in &self.today.project.resolve(id, name, &[]).targets {
                    if let Target::Bound(wrapped, rest) = target {
                        items.extend(
                            self.today.project.functions_called(*wrapped, rest).into_iter().map(Item::KeptWork),
                        );
                    }
                }
            }
        }
        items
    }

    fn items_of_effects(&mut self, id: FileId) -> Vec<Item> {
        let project = &mut self.today.project;
        let mut indices = project.statements_with_effects(id).to_vec();
        let mut items = Vec::from_iter(project.imports_of(id).iter().copied().map(Item::Effects));
        // The source does not show every call, and the recording does.
        let file = project.file(id);
        for (index, _) in file.module.statements.iter().enumerate().filter(|(_, it)| it.uses.imports.is_empty()) {
            let has_effects = |&body: &u32| match self.functions[body as usize] {
                Some((id, index)) => !project.file(id).module.functions[index].writes.globals.is_empty(),
                None => self.recording.bodies[body as usize].1 == 0,
            };
            if self.statements.get(&(id, index)).into_iter().flatten().flat_map(|it| &it.ran).any(has_effects) {
                indices.push(index);
            }
        }
        items.extend(indices.into_iter().map(|index| Item::Statement((id, index))));
        items.extend(self.late_import(id));
        items
    }

    fn items_of_import(&mut self, id: FileId) -> Vec<Item> {
        let file = self.today.project.file(id);
        let mut items = vec![self.of_file(Kind::Skeleton, id), Item::Effects(id)];
        items.push(input(Kind::Compiles, &file.path, &file.hash.to_string()));
        items.extend((0..file.module.statements.len()).map(|index| Item::Statement((id, index))));
        for import in
            file.module.statements.iter().filter(|it| it.kind == source::Kind::Import).flat_map(|it| &it.uses.imports)
        {
            let found = self.today.project.resolve(id, import.bound(), &[]);
            items.extend(self.items_of_found(&found, How::Look, false));
        }
        items
    }

    fn items_of_module(&mut self, id: FileId) -> Vec<Item> {
        let file = self.today.project.file(id);
        let mut items = vec![self.of_file(Kind::Skeleton, id), self.of_file(Kind::AllNotes, id)];
        items.extend(self.today.project.starred(id).iter().copied().map(Item::Module));
        for name in file.binders.keys() {
            let found = self.today.project.resolve(id, name, &[]);
            items.extend(self.items_of_found(&found, How::Value, false));
        }
        if let Some(folder) = file.package_folder() {
            let is_inside = |id: &FileId| crate::paths::inside(folder, &self.today.project.file(*id).path).is_some();
            items.extend(self.product_files().filter(is_inside).map(Item::Module));
        }
        items
    }

    fn items_of_uses(&mut self, id: FileId, uses: &Uses) -> Vec<Item> {
        let (mut items, is_test_code) = (Vec::new(), self.test_files.contains(&id));
        for (name, how) in &uses.names {
            let found = self.today.project.resolve(id, name, &uses.imports);
            items.extend(self.items_of_found(&found, *how, is_test_code));
        }
        for text in &uses.strings {
            items.extend(self.items_of_string(id, text));
        }
        for import in &uses.imports {
            for other in self.today.project.files_run_by(id, import) {
                items.push(if self.late_import(other).is_some() { Item::Imports(other) } else { Item::Effects(other) });
            }
            if self.today.project.import(id, &import.module).is_library {
                items.push(Item::Package(first_name(&import.module).0.to_owned()));
            }
        }
        for (name, how) in &uses.attributes {
            match how {
                _ if !self.methods.contains_key(name) => {}
                How::Value => items.push(Item::NotesOfMethods(name.clone())),
                // A call with the wrong arguments fails before the method runs, and a test may expect that.
                How::Call if is_test_code => items.push(Item::SignaturesOfMethods(name.clone())),
                _ => {}
            }
            items.extend(self.caches.cached_methods(&self.today.project, name).into_iter().map(Item::KeptWork));
        }
        let looks_at_lines = is_test_code && uses.attributes.iter().any(|(name, _)| name == "lineno");
        items.extend(looks_at_lines.then(|| self.of_file(Kind::File, id)));
        let asks_where = uses.attributes.iter().any(|(name, _)| PLACES_OF_A_MODULE.contains(&name.as_str()));
        items.extend(uses.sights.iter().filter_map(|sight| match sight {
            Sight::OwnModule => Some(Item::Module(id)),
            Sight::Subclasses => Some(Item::AllModules),
            Sight::AnyModule => (!asks_where || uses.sights.contains(&Sight::Attributes)).then_some(Item::AllModules),
            Sight::NotesOfClasses => Some(Item::AllNotes),
            Sight::Notes => (is_test_code || uses.sights.contains(&Sight::Attributes)).then_some(Item::AllNotes),
            Sight::Lines => Some(self.of_file(Kind::File, id)),
            Sight::Attributes => None,
        }));
        items
    }

    /// A string such as `shop.cart.total`, which a library may turn into what it names.
    pub(super) fn items_of_string(&mut self, id: FileId, text: &str) -> Vec<Item> {
        let mut found = self.today.project.resolve_string(id, text);
        // Most such strings are the names of files or hosts.
        found.targets.retain(|it| !matches!(it, Target::Library(name) if !self.was_looked_for(first_name(name).0)));
        self.items_of_found(&found, How::Value, false)
    }

    /// Whether a call of something in a library, by its dotted name, may open a file where no recorder sees it.
    fn may_read_unseen(&mut self, name: &str) -> bool {
        let package = first_name(name).0;
        let is_seen = OPENS_IN_PYTHON.split_whitespace().any(|it| it == package) && !name.starts_with(OPENS_IN_C);
        !is_seen && (READS_IN_C.contains(&package) || self.today.is_compiled(package))
    }

    pub(super) fn items_of_found(&mut self, found: &Found, how: How, is_test_code: bool) -> Vec<Item> {
        let mut items = Vec::from_iter(found.trail.iter().map(|(id, name)| Item::Name(*id, name.clone())));
        for target in &found.targets {
            match target {
                Target::Module(id) => items.extend((how == How::Value).then_some(Item::Module(*id))),
                Target::Library(name) => {
                    let package = first_name(name).0;
                    items.push(Item::Package(package.to_owned()));
                    if how == How::Call && self.may_read_unseen(name) {
                        items.push(input(Kind::Data, "", ""));
                    }
                }
                Target::Bound((id, index), rest) if self.today.project.is_definition((*id, *index)) => {
                    let file = self.today.project.file(*id);
                    let statement = &file.module.statements[*index];
                    let is_handed_on = how == How::Value && rest.is_empty();
                    if is_handed_on || rest.starts_with("__") {
                        items.extend(statement.binds.iter().map(|name| Item::NameNotes(*id, name.clone())));
                    }
                    if is_handed_on && is_test_code {
                        items.extend(file.module.functions_of(*index).map(|method| Item::FunctionNotes((*id, method))));
                    }
                }
                Target::Bound(..) => {}
            }
        }
        items
    }
}
