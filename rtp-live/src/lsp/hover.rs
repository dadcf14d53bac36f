//! Finds the definition that the name under the cursor means.

use lsp_types::{Position, Range};
use rtp_core::{Definition, DefinitionKind, Snapshot, SourceFile};

use super::places;
use crate::examples::subject::is_word;

/// The function or class that is defined or used at `position`, and the range of its name there.
pub(super) fn definition_at(snapshot: &Snapshot, file: &SourceFile, position: Position) -> Option<(Definition, Range)> {
    let line = file.text().lines().nth(position.line as usize)?;
    let at = places::offset(line, position.character);
    let start = line[..at].trim_end_matches(is_word).len();
    let end = line.len() - line[at..].trim_start_matches(is_word).len();
    let (name, range) = (&line[start..end], places::range(position.line, line, start..end));
    if at == end {
        return None;
    }
    let around = file.definition_at(position.line + 1);
    let dotted = &line[line[..start].trim_end_matches(|letter| is_word(letter) || letter == '.').len()..end];
    let is_attribute = dotted != name;

    let defined = around.clone().filter(|definition| places::name_range(definition) == Some(range));
    let on_self = || {
        let mut scopes = std::iter::successors(around.clone(), Definition::parent);
        let class = scopes.find(|scope| scope.kind() == DefinitionKind::Class)?;
        let is_own =
            dotted.split_once('.').is_some_and(|(owner, rest)| ["self", "cls"].contains(&owner) && rest == name);
        class.children().filter(|child| is_own && child.name() == name).last()
    };
    // An object's type is unknown, but a method that only one class has leaves little doubt.
    let only_method = || {
        let named = snapshot.files().iter().filter(|_| is_attribute).flat_map(|file| file.definitions_named(name));
        let mut methods =
            named.filter(|method| method.parent().is_some_and(|parent| parent.kind() == DefinitionKind::Class));
        methods.next().filter(|_| methods.next().is_none())
    };
    let definition = defined.or_else(on_self).or_else(|| snapshot.resolve(file, dotted)).or_else(only_method)?;
    matches!(definition.kind(), DefinitionKind::Function | DefinitionKind::Class).then_some((definition, range))
}
