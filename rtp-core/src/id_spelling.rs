//! The one place that knows the different ways in which runners and users write the same test's id.

use std::borrow::Cow;

use crate::TestId;

/// The path and the names of `id`, as discovery writes them.
pub(crate) fn plain_path_and_name(id: TestId<'_>) -> (Cow<'_, str>, Cow<'_, str>) {
    let path = id.path().strip_prefix("./").unwrap_or(id.path());
    let path = if path.contains('\\') { path.replace('\\', "/").into() } else { path.into() };

    // pytest-xdist appends `@group` to the whole id, so it ends up in the name only where there is no case.
    let name = match id.name().split_once('@') {
        Some((name, _)) if id.case().is_none() => name,
        _ => id.name(),
    };
    // Before version 4, pytest put the instance between a class and its method.
    let name = if name.contains('(') { name.replace("::()", "").into() } else { name.into() };
    (path, name)
}
