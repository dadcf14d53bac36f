//! Follows the names that one test file's code uses, through the modules that it has loaded.
//!
//! An imported name is looked for by that name in every loaded module, so no alias or mock can lead rtp astray.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::key::{Key, Place};
use super::module::{Export, Import, Module};
use super::parts::{TOP, Use};
use super::record::Loaded;
use super::today::Today;
use crate::javascript::modules::Modules;

/// Tells which file an import means, as far as the project's settings show.
pub(super) struct Resolver {
    pub modules: Modules,
    pub known: HashMap<(Place, Arc<str>), Option<Place>>,
}

impl Resolver {
    pub fn resolve(&mut self, from: &Place, name: &Arc<str>) -> Option<Place> {
        let find = || self.modules.imported(from, name).map(Into::into);
        self.known.entry((from.clone(), name.clone())).or_insert_with(find).clone()
    }
}

/// Each names a module by its number among the loaded ones.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Item {
    Part(usize, usize),
    Name(usize, Arc<str>, Option<Arc<str>>),
    Export(Arc<str>),
    /// That a name is there, which does not make the test use it.
    Exporters(Arc<str>),
    AllExports(usize),
    Everything,
}

struct Reach<'a> {
    resolver: &'a mut Resolver,
    modules: Vec<(&'a Place, Arc<Module>)>,
    numbers: HashMap<&'a str, usize>,
    exporters: HashMap<Arc<str>, Vec<usize>>,
    seen: HashSet<Item>,
    waiting: Vec<Item>,
    keys: Vec<Key>,
    /// The names whose exporters count.
    names: Vec<Arc<str>>,
}

/// The inputs in the source of a test file that has loaded these modules.
pub(super) fn keys(loaded: &BTreeMap<Place, Loaded>, today: &mut Today, resolver: &mut Resolver) -> Vec<Key> {
    let (modules, numbers, exporters, seen, waiting, keys, names) = Default::default();
    let mut reach = Reach { resolver, modules, numbers, exporters, seen, waiting, keys, names };
    for (place, Loaded { ran, .. }) in loaded {
        let module = today.module(place);
        if ran.is_none() {
            reach.keys.push(Key::File(place.clone()));
        }
        if let Some(module) = module {
            module
                .exports
                .keys()
                .for_each(|name| reach.exporters.entry(name.clone()).or_default().push(reach.modules.len()));
            reach.numbers.insert(place, reach.modules.len());
            reach.modules.push((place, module));
        } else if may_be_code(place) && today.disk.absolute(place).is_file() {
            reach.add(Item::Everything);
            reach.keys.extend(today.disk.text(place).filter(|text| text.contains(".glob")).map(|_| Key::Paths));
        }
    }
    let mut is_imported = vec![false; reach.modules.len()];
    for (number, (place, module)) in reach.modules.clone().into_iter().enumerate() {
        reach.load(number, &module, &loaded[place]);
        module.requests.iter().filter_map(|name| reach.find(number, name)).for_each(|other| is_imported[other] = true);
    }
    // Whatever has loaded such a module may have taken any of its names.
    (0..is_imported.len())
        .filter(|&number| !is_imported[number])
        .for_each(|number| reach.add(Item::AllExports(number)));
    while let Some(item) = reach.waiting.pop() {
        reach.follow(item);
    }
    let names = reach.names.into_iter().filter(|name| &**name != "default");
    reach.keys.extend(names.map(|name| Key::NewExporters(name.clone(), today.exporters_of(&name).to_vec())));
    reach.keys
}

fn may_be_code(place: &str) -> bool {
    let data =
        ["css", "gif", "html", "jpg", "json", "less", "png", "sass", "scss", "snap", "svg", "txt", "yaml", "yml"];
    !data.contains(&place.rsplit('.').next().unwrap_or_default())
}

impl Reach<'_> {
    fn add(&mut self, item: Item) {
        if self.seen.insert(item.clone()) {
            self.waiting.push(item);
        }
    }

    fn find(&mut self, from: usize, name: &Arc<str>) -> Option<usize> {
        self.numbers.get(&*self.resolver.resolve(self.modules[from].0, name)?).copied()
    }

    fn load(&mut self, number: usize, module: &Module, loaded: &Loaded) {
        let has_run = |part: &usize| *part == TOP || loaded.ran.as_ref().is_none_or(|ran| ran[*part]);
        (0..module.parts.len()).filter(has_run).for_each(|part| self.add(Item::Part(number, part)));
        if let Some(export) = module.default_export() {
            self.add_export(number, export);
        }
        if loaded.is_linked {
            self.keys.push(Key::Links(self.modules[number].0.clone()));
            let passed = module
                .exports
                .values()
                .filter_map(|it| if let Export::Passed(import) = it { Some(import) } else { None });
            for name in module.imports.values().chain(passed).filter_map(|import| import.name.clone()) {
                self.add(Item::Exporters(name));
            }
        }
    }

    fn add_export(&mut self, number: usize, export: &Export) {
        match export {
            Export::Own(name) => self.add(Item::Name(number, name.clone(), None)),
            Export::Passed(import) => self.add_import(number, import, None),
        }
    }

    fn add_import(&mut self, number: usize, import: &Import, member: Option<&Arc<str>>) {
        match import.name.as_ref().or(member) {
            Some(name) if &**name == "default" => {}
            Some(name) => self.add(Item::Export(name.clone())),
            None => self.add_module(number, &import.from),
        }
    }

    fn add_module(&mut self, from: usize, name: &Arc<str>) {
        if let Some(module) = self.find(from, name) {
            self.add(Item::AllExports(module));
        } else if !name.starts_with('.') && self.resolver.modules.may_be_own(self.modules[from].0, name) {
            self.add(Item::Everything);
        }
    }

    fn follow(&mut self, item: Item) {
        match item {
            Item::Part(number, own) => {
                let (place, module) = self.modules[number].clone();
                let part = &module.parts[own];
                if own == TOP {
                    self.keys.push(Key::Top(place.clone()));
                } else if part.body.is_some() {
                    self.keys.push(Key::Code(place.clone(), part.name.clone()));
                    self.add(Item::Part(number, part.parent));
                } else {
                    self.add(Item::Name(number, part.name.clone(), None));
                }
                for used in &part.uses {
                    match used {
                        Use::Name(name, member) => {
                            let is_of_module = module.imports.get(name).is_some_and(|import| import.name.is_none());
                            self.add(Item::Name(number, name.clone(), member.clone().filter(|_| is_of_module)));
                        }
                        Use::Module(name) => self.add_module(number, name),
                        Use::AnyModule => {
                            self.keys.push(Key::Paths);
                            self.add(Item::Everything);
                        }
                    }
                }
            }
            Item::Name(number, name, member) => {
                let (place, module) = self.modules[number].clone();
                module.statements.get(&name).into_iter().flatten().for_each(|&part| self.add(Item::Part(number, part)));
                if let Some(import) = module.imports.get(&name) {
                    self.add_import(number, import, member.as_ref());
                }
                self.keys.push(Key::Name(place.clone(), name));
            }
            Item::Export(name) => {
                for number in self.exporters.get(&name).cloned().unwrap_or_default() {
                    self.add_export(number, &self.modules[number].1.exports[&name].clone());
                }
                self.add(Item::Exporters(name));
            }
            Item::Exporters(name) => {
                let places = self.exporters.get(&name).into_iter().flatten().map(|&number| self.modules[number].0);
                self.keys.extend(places.map(|place| Key::Export(place.clone(), name.clone())));
                self.names.push(name);
            }
            Item::AllExports(number) => {
                let (place, module) = self.modules[number].clone();
                self.keys.push(Key::Exports(place.clone()));
                module.exports.values().for_each(|export| self.add_export(number, export));
                module.stars.iter().for_each(|name| self.add_module(number, name));
            }
            Item::Everything => (0..self.modules.len()).for_each(|number| self.add(Item::AllExports(number))),
        }
    }
}
