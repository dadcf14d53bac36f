//! Reads what decorators and pytest's marks say of a definition.

use super::scanner::Line;
use crate::outline::Role;

/// Where the value of the keyword argument `name` starts, in the call whose bracket is at `open`.
pub(super) fn keyword_argument(line: &Line<'_, '_>, open: usize, name: &str) -> Option<usize> {
    line.arguments(open).find(|&at| line.text(at) == name && line.is_assignment(at + 1)).map(|at| at + 2)
}

/// What a `@pytest.fixture` decorator provides.
pub(super) fn fixture<'s>(line: &Line<'s, '_>) -> Option<(Role, &'s str)> {
    let (_, open) = line.dotted(1).filter(|(name, _)| name.ends_with("fixture"))?;
    let always = keyword_argument(line, open, "autouse").is_some_and(|at| line.text(at) != "False");
    let name = keyword_argument(line, open, "name").and_then(|at| line.string(at));
    Some((if always { Role::ProvidesAlways } else { Role::Provides }, name.unwrap_or_default()))
}

/// What the `usefixtures` and `parametrize` marks on a line say.
pub(super) fn marks<'s>(line: &Line<'s, '_>) -> Vec<(Role, &'s str)> {
    let mut found = Vec::new();
    for open in (1..line.tokens.len()).filter(|&at| line.is(at, b'(')) {
        let (role, arguments): (_, Vec<usize>) = match line.text(open - 1) {
            "usefixtures" => (Role::Requests, line.arguments(open).collect()),
            // An indirect parameter still goes through its fixture.
            "parametrize" if keyword_argument(line, open, "indirect").is_some() => continue,
            "parametrize" if line.string(open + 1).is_some() => (Role::Parametrizes, vec![open + 1]),
            "parametrize" => (Role::Parametrizes, line.arguments(open + 1).collect()),
            _ => continue,
        };
        let names = arguments.into_iter().filter_map(|at| line.string(at)).flat_map(|names| names.split(','));
        found.extend(names.map(str::trim).filter(|name| !name.is_empty()).map(|name| (role, name)));
    }
    found
}

/// Whether a decorator makes a method abstract, or a property.
pub(super) fn method_kind(line: &Line<'_, '_>) -> Option<Role> {
    let (_, end) = line.dotted(1)?;
    match line.text(end - 1) {
        "abstractmethod" | "abstractproperty" | "abstractclassmethod" | "abstractstaticmethod" => Some(Role::Abstract),
        "property" | "cached_property" | "getter" | "setter" | "deleter" => Some(Role::Property),
        _ => None,
    }
}
