//! Finds the code that uses a definition, and how sure that is.
//!
//! Names are followed through imports exactly. An outline does not say what type a receiver has, so a use of
//! `x.name` is only likely: the more classes define `name`, the less.

use std::collections::BTreeSet;

use rtp_core::{Access, Definition, DefinitionKind, DefinitionRole, Reference, Snapshot, SourceFile};

/// How sure it is that using a class runs one of its special methods, or any other member.
const SPECIAL_METHOD: f64 = 0.5;
const ANY_MEMBER: f64 = 0.1;
/// Likewise for a module's top-level code, given one of its definitions.
const TOP_LEVEL_CODE: f64 = 0.3;
/// How sure a keyword argument is to set a class attribute.
const LOOSE: f64 = 0.3;

/// How many templates are followed from a changed one.
const MAX_TEMPLATES: usize = 16;

/// The definitions that use `used`, each with a probability above 0.
pub(crate) fn users(snapshot: &Snapshot, used: &Definition) -> Vec<(Definition, f64)> {
    let name = used.name();
    let mut found = match used.owner() {
        _ if matches!(used.kind(), DefinitionKind::Module | DefinitionKind::Namespace) => {
            used.children().map(|child| (child, TOP_LEVEL_CODE)).collect()
        }
        _ if used.role() == Some(DefinitionRole::Extension) => vec![(extended(snapshot, used), 1.0)],
        None => {
            let under = |files: &[&SourceFile], name| top_level_users(snapshot, files, name, used);
            let files = snapshot.files_mentioning(name);
            let aliases: BTreeSet<&str> = files.iter().flat_map(|file| file.aliases(name)).collect();
            aliases
                .into_iter()
                .flat_map(|alias| under(&snapshot.files_mentioning(alias), alias))
                .chain(under(&files, name))
                .collect()
        }
        Some(function) if function.kind() == DefinitionKind::Function => vec![(function, 1.0)],
        Some(class) if used.role() == Some(DefinitionRole::Constructor) => vec![(class, 1.0)],
        Some(class) if used.role() == Some(DefinitionRole::Implicit) => vec![(class, SPECIAL_METHOD)],
        Some(class) => {
            let files = snapshot.files_mentioning(name);
            let namesakes =
                files.iter().flat_map(|file| file.definitions_named(name)).filter(|other| other.owner().is_some());
            // On an unknown receiver, a name that the built-in types have too is seldom the project's own.
            let is_common = used.role() == Some(DefinitionRole::NamedLikeBuiltIn);
            let guess = if is_common { ANY_MEMBER } else { 1.0 } / (namesakes.count().max(1) as f64).sqrt();
            let mut member = Member::new(snapshot, used, &class, guess);
            let mut found: Vec<_> = (files.iter())
                .flat_map(|file| users_in(file, name, |reference| member.certainty(file, reference)))
                .collect();
            // A member that nothing names is called by a framework, or by a name made at run time.
            found.push((class, if found.is_empty() { SPECIAL_METHOD } else { ANY_MEMBER }));
            found
        }
    };
    found.retain(|(user, _)| user != used);
    found
}

/// The definitions whose source names a data file, or a template that includes or extends it.
pub(crate) fn mentioning(snapshot: &Snapshot, path: &str) -> Vec<Definition> {
    let (mut names, mut found) = (vec![file_name(path)], Vec::new());
    let mut next = 0;
    while let Some(&name) = names.get(next).filter(|_| next < MAX_TEMPLATES) {
        next += 1;
        for file in snapshot.files() {
            let mut lines = lines_quoting(file, name).peekable();
            if file.language().is_some() {
                found.extend(lines);
            } else if lines.peek().is_some() && !names.contains(&file_name(file.path())) {
                names.push(file_name(file.path()));
            }
        }
    }
    found
}

/// The definitions that may put a file's name together: those that name its stem, or else its folder.
pub(crate) fn hinting_at(snapshot: &Snapshot, path: &str) -> Vec<Definition> {
    let stem = file_name(path).split('.').next();
    let quoting = |word| {
        snapshot.files().iter().filter(|file| file.language().is_some()).flat_map(move |file| lines_quoting(file, word))
    };
    let words = stem.into_iter().chain(path.rsplit('/').nth(1)).filter(|word| !word.is_empty());
    words.map(|word| quoting(word).collect::<Vec<_>>()).find(|found| !found.is_empty()).unwrap_or_default()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The definition around each line that has `name` as a whole part of a quoted path.
fn lines_quoting<'a>(file: &'a SourceFile, name: &'a str) -> impl Iterator<Item = Definition> + 'a {
    const EDGES: [char; 4] = ['"', '\'', '/', '\\'];
    let is_quoted = move |line: &str| {
        line.match_indices(name)
            .any(|(at, _)| line[..at].ends_with(EDGES) && line[at + name.len()..].starts_with(EDGES))
    };
    let text = if file.text().contains(name) { file.text() } else { "" };
    let lines = (1..).zip(text.lines()).filter(move |(_, line)| is_quoted(line));
    lines.map(|(number, _)| file.definition_at(number).unwrap_or(file.module()))
}

fn users_in<'a>(
    file: &'a SourceFile,
    name: &str,
    mut certainty: impl FnMut(Reference<'a>) -> f64,
) -> Vec<(Definition, f64)> {
    let mut found: Vec<(Definition, f64)> = Vec::new();
    for reference in file.references(name) {
        let certainty = certainty(reference);
        if certainty > 0.0 {
            match (found.last_mut(), reference.user()) {
                (Some(last), user) if last.0 == user => last.1 = last.1.max(certainty),
                (_, user) => found.push((user, certainty)),
            }
        }
    }
    found
}

fn top_level_users(
    snapshot: &Snapshot,
    files: &[&SourceFile],
    name: &str,
    used: &Definition,
) -> Vec<(Definition, f64)> {
    let in_file = |file: &&SourceFile| {
        // A name that is written the same way means the same throughout a file.
        let mut known: Vec<(Access<'_>, f64)> = Vec::new();
        users_in(file, name, |reference| {
            if reference.is_on_own_object() {
                return 0.0;
            }
            let access = reference.access();
            known.iter().find(|(other, _)| *other == access).map(|&(_, certainty)| certainty).unwrap_or_else(|| {
                let certainty = top_level_use(snapshot, file, access, name, used);
                known.push((access, certainty));
                certainty
            })
        })
    };
    files.iter().flat_map(in_file).collect()
}

/// Whether two definitions are one, perhaps in two versions of its file.
fn is_same(a: &Definition, b: &Definition) -> bool {
    a.name() == b.name() && a.file().path() == b.file().path()
}

fn top_level_use(snapshot: &Snapshot, file: &SourceFile, access: Access<'_>, name: &str, used: &Definition) -> f64 {
    // What is left of a deleted definition is a name that resolves to nothing.
    let was_deleted = snapshot.file(used.file().path()) != Some(used.file());
    let (found, unresolved) = match access {
        Access::Bare => (snapshot.resolve(file, name), if was_deleted { 1.0 } else { 0.0 }),
        Access::Attribute(Some(module)) => {
            let names_its_file = used.file().path().split(['/', '.']).any(|part| part == module);
            (snapshot.resolve(file, &format!("{module}.{name}")), if names_its_file { 1.0 } else { ANY_MEMBER })
        }
        _ => return 0.0,
    };
    found.map_or(unresolved, |found| f64::from(is_same(&found, used)))
}

/// Judges the uses of one member of a class. They come file by file and class by class, so it keeps its last findings.
struct Member<'a> {
    snapshot: &'a Snapshot,
    used: &'a Definition,
    class: &'a Definition,
    lowered_class: String,
    guess: f64,
    related: Option<(Definition, bool)>,
    names_class: Option<(SourceFile, bool)>,
}

fn remembered<K: Clone + PartialEq>(last: &mut Option<(K, bool)>, key: &K, find: impl FnOnce() -> bool) -> bool {
    last.take_if(|(known, _)| known != key);
    last.get_or_insert_with(|| (key.clone(), find())).1
}

impl<'a> Member<'a> {
    fn new(snapshot: &'a Snapshot, used: &'a Definition, class: &'a Definition, guess: f64) -> Self {
        let lowered_class = class.name().to_lowercase();
        Self { snapshot, used, class, lowered_class, guess, related: None, names_class: None }
    }

    fn certainty(&mut self, file: &SourceFile, reference: Reference<'_>) -> f64 {
        let Self { snapshot, class, guess, .. } = *self;
        match reference.access() {
            _ if reference.is_on_own_object() => f64::from(reference.user().parent().is_some_and(|own| {
                remembered(&mut self.related, &own, || {
                    inherits(snapshot, &own, class) || inherits(snapshot, class, &own)
                })
            })),
            // `cart.total` is likely that of a `Cart` or a `ShoppingCart`.
            Access::Attribute(Some(receiver))
                if receiver.len() > 2 && self.lowered_class.contains(&receiver.replace('_', "").to_lowercase()) =>
            {
                1.0
            }
            Access::Attribute(_) => {
                let names_class = || file.references(class.name()).next().is_some();
                if remembered(&mut self.names_class, file, names_class) { guess.sqrt() } else { guess }
            }
            Access::Keyword if self.used.kind() == DefinitionKind::Variable => LOOSE * guess,
            Access::Bare => {
                let user = reference.user();
                f64::from(user.kind() == DefinitionKind::Variable && user.parent().as_ref() == Some(class))
            }
            _ => 0.0,
        }
    }
}

/// The type that `class` adds members to, or else `class` itself.
fn extended(snapshot: &Snapshot, class: &Definition) -> Definition {
    let is_extension = class.role() == Some(DefinitionRole::Extension);
    is_extension.then(|| snapshot.resolve(class.file(), class.name())).flatten().unwrap_or_else(|| class.clone())
}

/// Whether `class` is `ancestor` or descends from it.
fn inherits(snapshot: &Snapshot, class: &Definition, ancestor: &Definition) -> bool {
    let (mut pending, ancestor) = (vec![class.clone()], &extended(snapshot, ancestor));
    // The bound ends a cycle of bases.
    for _ in 0..32 {
        let Some(class) = pending.pop() else { break };
        if is_same(&extended(snapshot, &class), ancestor) {
            return true;
        }
        pending.extend(class.bases().filter_map(|base| snapshot.resolve(class.file(), base)));
    }
    false
}
