//! The ancestors of a class in Python's method resolution order, and what follows from them.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::imports::Resolver;
use super::limits::{Limit, MAX_ANCESTORS};
use crate::outline::{DefinitionKind, Role};
use crate::{Definition, SourceFile};

#[derive(Clone, PartialEq)]
enum Ancestor {
    Own(Definition),
    /// A class from outside the project, by the last part of its name.
    External(Rc<str>),
}

/// A class and its ancestors, the nearest first.
#[derive(Clone)]
pub(super) struct Ancestry {
    order: Vec<Ancestor>,
    /// The limit that kept some of them from being found.
    pub limit: Option<Limit>,
}

impl Ancestry {
    /// Those that the project defines.
    pub fn classes(&self) -> impl Iterator<Item = &Definition> {
        self.order.iter().filter_map(|ancestor| match ancestor {
            Ancestor::Own(class) => Some(class),
            Ancestor::External(_) => None,
        })
    }

    /// The member that the class has under `name`, its own or inherited.
    pub fn member(&self, name: &str) -> Option<Definition> {
        self.classes().find_map(|class| class.child(name))
    }

    /// Whether it descends from `unittest.TestCase`. A class from outside the project can be judged only by its name.
    pub fn is_unittest(&self) -> bool {
        self.external().any(|name| name.ends_with("TestCase"))
    }

    /// Whether its metaclass is `ABCMeta`, without which `@abstractmethod` has no effect.
    fn checks_abstract_methods(&self) -> bool {
        let names_metaclass = |class: &Definition| {
            class.facts(Role::Metaclass).any(|metaclass| original_name(class.file(), metaclass) == "ABCMeta")
        };
        self.external().any(|name| matches!(name, "ABC" | "Protocol")) || self.classes().any(names_metaclass)
    }

    fn external(&self) -> impl Iterator<Item = &str> {
        self.order.iter().filter_map(|ancestor| match ancestor {
            Ancestor::Own(_) => None,
            Ancestor::External(name) => Some(&**name),
        })
    }
}

/// Works out ancestries, each once.
#[derive(Default)]
pub(super) struct Ancestries {
    known: FxHashMap<Definition, Rc<Ancestry>>,
    /// The classes whose bases are being followed. Meeting one of them again means a cycle.
    in_progress: FxHashSet<Definition>,
}

impl Ancestries {
    pub fn of(&mut self, class: &Definition, resolver: &mut Resolver<'_>) -> Rc<Ancestry> {
        if let Some(known) = self.known.get(class) {
            return known.clone();
        }
        let mut order = vec![Ancestor::Own(class.clone())];
        if self.in_progress.len() > MAX_ANCESTORS {
            return Rc::new(Ancestry { order, limit: Some(Limit::Ancestors) });
        }
        self.in_progress.insert(class.clone());
        let (mut lists, mut bases, mut limit) = (Vec::new(), VecDeque::new(), None);
        for name in class.bases().filter(|name| *name != "object") {
            if bases.len() > MAX_ANCESTORS {
                limit = Some(Limit::Ancestors);
                break;
            }
            let ancestors = match resolver.base(class, name).filter(|base| base.kind() == DefinitionKind::Class) {
                Some(base) if self.in_progress.contains(&base) => continue,
                Some(base) => {
                    let ancestry = self.of(&base, resolver);
                    limit = limit.or(ancestry.limit);
                    ancestry.order.clone()
                }
                None => {
                    limit = limit.or(resolver.ran_out_of_steps().then_some(Limit::LookupSteps));
                    vec![Ancestor::External(original_name(class.file(), name).into())]
                }
            };
            bases.push_back(ancestors[0].clone());
            lists.push(VecDeque::from(ancestors));
        }
        self.in_progress.remove(class);
        lists.push(bases);
        while let Some(next) = take_next(&mut lists) {
            if order.len() > MAX_ANCESTORS {
                limit = Some(Limit::Ancestors);
                break;
            }
            order.push(next);
        }
        let ancestry = Rc::new(Ancestry { order, limit });
        self.known.insert(class.clone(), ancestry.clone());
        ancestry
    }

    /// Whether a class has an abstract method that nothing overrides, so that pytest passes over it.
    pub fn is_abstract(&mut self, ancestry: &Ancestry, resolver: &mut Resolver<'_>) -> bool {
        let is_marked = |member: &Definition| member.facts(Role::Abstract).next().is_some();
        let stays_abstract = |member: Definition| {
            is_marked(&member) && ancestry.member(member.name()).is_some_and(|effective| is_marked(&effective))
        };
        let mut declaring = ancestry.classes().filter(|class| class.children().any(stays_abstract));
        declaring.any(|class| self.of(class, resolver).checks_abstract_methods())
    }
}

/// One step of the C3 linearization: takes the first head of a list that no list has further back.
fn take_next(lists: &mut [VecDeque<Ancestor>]) -> Option<Ancestor> {
    let heads = || lists.iter().filter_map(VecDeque::front);
    let is_free = |head: &&Ancestor| {
        let mut others = lists.iter().filter(|list| list.front() != Some(*head));
        others.all(|list| !list.contains(head))
    };
    // Python refuses a class that has no free head, so any order will do for one.
    let next = heads().find(is_free).or_else(|| heads().next())?.clone();
    for list in lists {
        if let Some(position) = list.iter().position(|ancestor| *ancestor == next) {
            list.remove(position);
        }
    }
    Some(next)
}

/// The last part of a dotted name, as it was before an `import ... as`.
fn original_name<'a>(file: &'a SourceFile, name: &'a str) -> &'a str {
    let imported = file.imports().find(|import| import.binding() == name).and_then(|import| import.member());
    imported.unwrap_or_else(|| name.rsplit('.').next().unwrap_or(name))
}
