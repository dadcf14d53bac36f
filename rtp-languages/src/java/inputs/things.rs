//! What a test can depend on, and what is behind each such thing.

use std::collections::HashSet;

use super::class::INITIALISER;
use super::class_path::ClassPath;
use super::key::Key;
use crate::inputs::world::Fact;
use crate::paths::{folder_of, join};

const ANNOTATION: &str = "java/lang/annotation/Annotation";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Thing {
    Input(Key),
    /// A class that is used, with the work of its static initialiser.
    Class(String),
    /// A class whose members are asked for, with the classes that they name.
    Reflected(String),
    /// All code of a class, as if it had run.
    Whole(String),
    /// What a runner goes by to find the tests of a class: its members, its bases and their annotations.
    Listed(String),
    /// The sources from which a class was compiled, with those of the constants that it has inlined.
    Sources(String),
    /// The work of the tests that have made an object of a class, or stored something in its field.
    Makers(String),
    Writers(String, String),
}

impl From<Key> for Thing {
    fn from(key: Key) -> Self {
        Self::Input(key)
    }
}

impl From<Fact> for Thing {
    fn from(fact: Fact) -> Self {
        Self::Input(Key::World(fact))
    }
}

/// `reflected` are the classes whose members were asked for, and `hash_of` gives the hash of a source file.
pub(super) fn behind(
    thing: &Thing,
    classes: &ClassPath,
    reflected: &HashSet<&String>,
    hash_of: &mut dyn FnMut(&str) -> u64,
) -> Vec<Thing> {
    let (Thing::Class(name)
    | Thing::Whole(name)
    | Thing::Listed(name)
    | Thing::Sources(name)
    | Thing::Reflected(name)
    | Thing::Input(Key::Method(name, _))) = thing
    else {
        return Vec::new();
    };
    let Some(class) = classes.get(name) else {
        return Vec::from_iter(matches!(thing, Thing::Class(_)).then(|| Key::Shape(name.clone()).into()));
    };
    let used = |names: Vec<&String>| {
        Vec::from_iter(
            names.into_iter().chain([name]).filter(|it| classes.get(it).is_some()).cloned().map(Thing::Class),
        )
    };
    let method = |method: &str| Thing::Input(Key::Method(name.clone(), method.to_owned()));
    match thing {
        Thing::Class(_) => {
            let mut things = used(class.bases.iter().chain(&class.shape.uses).collect());
            let of_package = Thing::Class(join(folder_of(name), "package-info"));
            things.extend([Key::Shape(name.clone()).into(), method(INITIALISER), of_package]);
            things.push(Thing::Sources(name.clone()));
            things.extend(reflected.contains(name).then(|| Thing::Reflected(name.clone())));
            things.extend(class.is_opaque.then(|| Fact::Tree.into()));
            things
        }
        Thing::Whole(_) => {
            let own = [Key::Bytes(name.clone()).into(), Thing::Reflected(name.clone())];
            class.methods.keys().map(|it| method(it)).chain(own).collect()
        }
        Thing::Listed(_) => {
            let is_annotation =
                |it: &&String| classes.get(it).is_some_and(|it| it.bases.iter().any(|base| base == ANNOTATION));
            let others = class.shape.uses.iter().chain(&class.surface.uses).filter(is_annotation).chain(&class.bases);
            let own = [Key::Shape(name.clone()).into(), Key::Surface(name.clone()).into()];
            others.cloned().map(Thing::Listed).chain(own).collect()
        }
        Thing::Reflected(_) => {
            let bases = class.bases.iter().cloned().map(Thing::Reflected);
            used(class.surface.uses.iter().collect())
                .into_iter()
                .chain(bases)
                .chain([Key::Surface(name.clone()).into()])
                .collect()
        }
        Thing::Sources(_) => {
            let with_constants = class.pooled.iter().filter(|it| classes.get(it).is_some_and(|it| it.has_constants));
            let own = classes.source_of(name).map(|path| Key::Source(path.to_owned(), hash_of(path)).into());
            with_constants.cloned().map(Thing::Sources).chain(own).collect()
        }
        Thing::Input(Key::Method(_, own)) => {
            used(class.methods.get(own).into_iter().flat_map(|it| &it.code.uses).collect())
        }
        _ => Vec::new(),
    }
}
