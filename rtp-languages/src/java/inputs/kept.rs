//! Work that one test does and the JVM keeps counts for the other tests that may use the result.
//!
//! It is kept in a static field, in a field of a shared object, or as an object that a framework holds.

use std::collections::{HashMap, HashSet};

use rtp_core::TestId;

use super::class::{INITIALISER, Method};
use super::class_path::ClassPath;
use super::fields::FieldUse;
use super::log::{Activity, Log, Owner};
use super::things::Thing;
use crate::inputs::graph::Graph;

/// The objects that the tests of one file are known to have.
#[derive(Default)]
struct Objects<'a> {
    /// The classes of which they have made one.
    made: HashSet<&'a str>,
    /// Those on one of whose objects they have called a method.
    called: HashSet<&'a str>,
    /// The types of the static fields that they have read.
    shared: HashSet<&'a str>,
}

/// `nodes` has one for each activity of the log.
pub(super) fn link(log: &Log, classes: &ClassPath, nodes: &[usize], graph: &mut Graph<Thing>) {
    let methods_of = |activity: &Activity| {
        let methods = activity.ran.iter().map(|&number| &log.methods[number]);
        Vec::from_iter(methods.filter_map(|(class, name)| Some((class, name, classes.get(class)?.methods.get(name)?))))
    };
    let (mut by_file, mut made_statically) = (HashMap::<_, Objects<'_>>::new(), HashSet::new());
    for (owner, activity) in &log.activities {
        let objects = by_file.entry(file_of(owner)).or_default();
        for (class, name, method) in methods_of(activity) {
            if name.starts_with("<init>") {
                objects.made.insert(class);
                made_statically.extend(matches!(owner, Owner::Initialiser(_)).then_some(&**class));
            } else if !method.is_static {
                objects.called.insert(class);
            }
            let statics = method.fields.iter().filter(|field| field.is_static);
            objects.shared.extend(statics.filter_map(|it| it.descriptor.strip_prefix('L')?.strip_suffix(';')));
        }
    }
    for ((owner, activity), &node) in log.activities.iter().zip(nodes) {
        let (objects, mut stored, mut used) = (&by_file[&file_of(owner)], HashSet::new(), HashSet::new());
        let is_shared = |class: &str| {
            let is_at_hand = objects.called.contains(class) || made_statically.contains(class);
            (is_at_hand && !objects.made.contains(class))
                || ancestry(classes, class).any(|it| objects.shared.contains(it))
        };
        for (class, name, method) in methods_of(activity) {
            if name.starts_with("<init>") {
                // A constant object is taken to be the only kind that is shared, if the class has one.
                let may_share = matches!(owner, Owner::Initialiser(_)) || !made_statically.contains(&**class);
                stored.extend(may_share.then(|| Thing::Makers(class.clone())));
            } else if !method.is_static && !objects.made.contains(&**class) {
                used.insert(Thing::Makers(class.clone()));
            }
            for (field, holder) in fields_of(method, classes).filter(|(it, holder)| it.is_static || is_shared(holder)) {
                let is_own_start =
                    holder == class && name.starts_with(if field.is_static { INITIALISER } else { "<init>" });
                let writers = Thing::Writers(holder.to_owned(), field.name.clone());
                stored.extend((field.may_store && !is_own_start).then(|| writers.clone()));
                used.insert(writers);
            }
        }
        for thing in stored {
            let state = graph.node(thing);
            graph.link(state, node);
        }
        let used = graph.group(used, []);
        graph.link(node, used);
    }
}

/// What the tests of a file do counts as one. So does what a class's initialiser does.
fn file_of(owner: &Owner) -> &str {
    match owner {
        Owner::Test(id) => TestId::new(id).path(),
        Owner::Initialiser(class) => class,
        Owner::All => "",
    }
}

/// The project's fields and the stores that a method uses, each with the class that declares it.
fn fields_of<'a>(method: &'a Method, classes: &'a ClassPath) -> impl Iterator<Item = (&'a FieldUse, &'a str)> {
    method.fields.iter().filter_map(|field| {
        if field.class.is_empty() {
            return Some((field, ""));
        }
        let has_it = |name: &&str| classes.get(name).is_some_and(|class| class.fields.contains(&field.name));
        Some((field, ancestry(classes, &field.class).find(has_it)?))
    })
}

/// A class and those of its bases that are the project's. Stale class files may lead in a circle, so there are at most 256.
fn ancestry<'a>(classes: &'a ClassPath, name: &'a str) -> impl Iterator<Item = &'a str> {
    let mut waiting = vec![name];
    let next = move || {
        let name = waiting.pop()?;
        let bases = classes.get(name).into_iter().flat_map(|class| &class.bases);
        waiting.extend(bases.map(String::as_str).filter(|base| classes.get(base).is_some()));
        Some(name)
    };
    std::iter::from_fn(next).take(256)
}
