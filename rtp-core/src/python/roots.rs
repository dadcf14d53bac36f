//! Where pytest starts to collect: the paths and node ids in `addopts`, or else `testpaths`.

use globset::{GlobBuilder, GlobMatcher};

use super::patterns::{ancestors, literal_braces, trim_path};
use crate::TestId;

/// One entry, as it was written.
pub(super) struct Root {
    /// A path, or a node id.
    written: String,
    glob: Option<GlobMatcher>,
}

impl Root {
    /// An entry of `testpaths`, which may have wildcards.
    pub fn pattern(written: &str) -> Self {
        let path = trim_path(written);
        let has_wildcards = path.contains(['*', '?', '[']);
        let glob = has_wildcards.then(|| GlobBuilder::new(&literal_braces(path)).literal_separator(true).build());
        Self { written: path.to_owned(), glob: glob.and_then(Result::ok).map(|glob| glob.compile_matcher()) }
    }

    /// An argument, which is taken literally.
    pub fn argument(written: &str) -> Self {
        Self { written: trim_path(written).to_owned(), glob: None }
    }

    pub fn id(&self) -> TestId<'_> {
        TestId::new(&self.written)
    }

    /// The outermost part of `path` that this entry names, if the path is under it.
    fn prefix_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        let is_named = |part: &&str| match &self.glob {
            Some(glob) => !part.is_empty() && glob.is_match(part),
            None => *part == self.id().path(),
        };
        ancestors(path).chain([""]).filter(is_named).last()
    }
}

/// The position of the entry through which pytest comes to `path`, and the file or folder that the entry names.
/// As in pytest 9, an entry that lies inside another one does not count.
pub(super) fn start_of<'p>(roots: &[Root], path: &'p str) -> Option<(usize, &'p str)> {
    let starts = roots.iter().enumerate().filter_map(|(position, root)| Some((position, root.prefix_of(path)?)));
    starts.min_by_key(|(_, start)| start.len())
}
