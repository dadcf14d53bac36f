//! The tests of a file: for each class that can be made, its own and those that it inherits.

use std::collections::{HashMap, HashSet};

use rtp_core::{Definition, DefinitionKind, DefinitionRole, SourceFile, Sources, TestCase};

use super::classes::Classes;

/// How many classes and interfaces one may inherit from. A cycle of them ends here.
const MAX_ANCESTORS: usize = 64;

pub(super) fn of(classes: &Classes, file: &SourceFile, sources: &mut Sources<'_>) -> Vec<TestCase> {
    // The tests that each file declares, with their helpers, by their class.
    let mut declared: HashMap<String, HashMap<Option<Definition>, Vec<TestCase>>> = HashMap::new();
    let mut tests = Vec::new();
    for class in file.definitions().filter(|it| it.kind() == DefinitionKind::Class && !is_abstract(it)) {
        let lineage = lineage(classes, &class, sources);
        let around = std::iter::successors(class.parent(), Definition::parent);
        let members = |class: Definition| Vec::from_iter(class.children());
        let set_up = lineage.iter().cloned().chain(around).flat_map(members);
        let set_up = Vec::from_iter(set_up.filter(|member| member.role() == Some(DefinitionRole::SetUp)));
        let mut names = HashSet::new();
        for ancestor in &lineage {
            let of_file = declared.entry(ancestor.file().path().to_owned());
            let of_file = of_file.or_insert_with(|| {
                let mut by_class: HashMap<_, Vec<TestCase>> = HashMap::new();
                for test in rtp_core::outlined_tests(classes, ancestor.file(), sources) {
                    by_class.entry(test.definition().parent()).or_default().push(test);
                }
                by_class
            });
            for test in of_file.get(&Some(ancestor.clone())).into_iter().flatten() {
                let name = test.definition().name();
                // Under JUnit 4 a method that overrides a test is one too, without any annotation.
                let is_own = |member: &Definition| member.parent().as_ref() == Some(&class);
                let own = (ancestor != &class).then(|| file.definitions_named(name).find(is_own)).flatten();
                if names.insert(name.to_owned()) {
                    let (id, definition) =
                        (format!("{}::{name}", class.id_in_file()), own.unwrap_or(test.definition().clone()));
                    tests.push(TestCase::new(id, definition, set_up.clone(), test.helpers().to_vec()));
                }
            }
        }
    }
    tests
}

fn is_abstract(class: &Definition) -> bool {
    let mut words = class.source().split_whitespace().take_while(|word| !matches!(*word, "class" | "enum" | "record"));
    words.any(|word| matches!(word, "abstract" | "interface"))
}

/// `class` and what it inherits from, the nearest first.
fn lineage(classes: &Classes, class: &Definition, sources: &mut Sources<'_>) -> Vec<Definition> {
    let (mut found, mut next) = (vec![class.clone()], 0);
    while let Some(class) = found.get(next).filter(|_| next < MAX_ANCESTORS).cloned() {
        for base in class.bases().filter_map(|base| classes.find(class.file(), base, sources)) {
            if !found.contains(&base) {
                found.push(base);
            }
        }
        next += 1;
    }
    found
}
