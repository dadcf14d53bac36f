//! Finds definitions by the dotted name that a user types.

use rtp_core::{Definition, DefinitionKind, Snapshot};

/// The definitions whose full name ends in `name`. Overloads and a property's accessors count once.
pub(super) fn definitions_named(snapshot: &Snapshot, name: &str) -> Vec<Definition> {
    let own_name = name.rsplit('.').next().unwrap_or(name);
    let mut found: Vec<Definition> =
        snapshot.files().iter().flat_map(|file| file.definitions_named(own_name)).collect();
    found.retain(|definition| format!(".{}", full_name(definition)).ends_with(&format!(".{name}")));
    found.dedup_by_key(|definition| full_name(definition));
    // Where several match, those that are usually meant hide the others: a test's helper is seldom wanted.
    let preferences: [&dyn Fn(&Definition) -> bool; 3] = [
        &|definition| name.contains('.') && full_name(definition) == name,
        &|definition| !snapshot.is_test_code(definition.file().path()),
        &|definition| definition.kind() != DefinitionKind::Variable,
    ];
    for is_preferred in preferences {
        if found.iter().any(is_preferred) {
            found.retain(is_preferred);
        }
    }
    found
}

/// The folders, the module and the qualified name, joined by dots.
fn full_name(definition: &Definition) -> String {
    let module = super::python::module_of(definition.file().path());
    format!("{}.{}", module.replace('/', "."), definition.qualified_name())
}
