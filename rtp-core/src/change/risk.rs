//! How much room for a mistake each chunk of a change has.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Chunk, ChunkKind};
use crate::DefinitionKind;

/// What a line counts for if it was only moved, reformatted or renamed in.
const MECHANICAL: f64 = 0.05;
/// What a line counts for outside every definition, where most are imports.
const TOP_LEVEL: f64 = 0.2;
/// What a line of a data file counts for.
const DATA: f64 = 0.1;
/// A name that is replaced by the same other name in this many chunks is being renamed.
const RENAME_CHUNKS: usize = 3;

/// For each chunk, its changed lines of logic. Other lines count for a fraction of one.
pub(super) fn lines_at_risk(chunks: &[&Chunk]) -> Vec<f64> {
    let removed: FxHashSet<&str> = chunks.iter().flat_map(|chunk| lines(chunk.removed())).collect();
    let added: FxHashSet<&str> = chunks.iter().flat_map(|chunk| lines(chunk.added())).collect();
    let replacements: Vec<_> = chunks.iter().map(|chunk| replaced_names(chunk)).collect();
    let mut uses: FxHashMap<(&str, &str), usize> = FxHashMap::default();
    replacements.iter().flatten().flatten().for_each(|&pair| *uses.entry(pair).or_default() += 1);

    let weigh = |(chunk, replaced): (&&Chunk, &Option<FxHashSet<(&str, &str)>>)| {
        let side = |text, other: &FxHashSet<&str>| -> f64 {
            lines(text).map(|line| if other.contains(line) { MECHANICAL } else { 1.0 }).sum()
        };
        let size = side(chunk.added(), &removed).max(side(chunk.removed(), &added)).max(MECHANICAL);
        let is_mechanical = replaced.as_ref().is_some_and(|pairs| pairs.iter().all(|pair| uses[pair] >= RENAME_CHUNKS));
        let worth = match chunk.kind() {
            ChunkKind::File => return 1.0,
            _ if is_mechanical => MECHANICAL,
            ChunkKind::Code if chunk.definitions().iter().all(|it| it.kind() == DefinitionKind::Module) => TOP_LEVEL,
            ChunkKind::Code => 1.0,
            _ => DATA,
        };
        size * worth
    };
    chunks.iter().zip(&replacements).map(weigh).collect()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Words and operators, without what a formatter adds or changes: spaces, commas, quotes and round brackets.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split_inclusive(|letter| !is_in_word(letter));
    let words_and_signs = pieces.flat_map(|piece| {
        let (word, sign) = piece.split_at(piece.trim_end_matches(|letter| !is_in_word(letter)).len());
        [word, sign]
    });
    words_and_signs.filter(|token| !token.trim().is_empty() && !token.starts_with([',', '"', '\'', '(', ')', '\\']))
}

/// The names that a chunk replaces, if it does nothing else but reformat.
fn replaced_names(chunk: &Chunk) -> Option<FxHashSet<(&str, &str)>> {
    let is_name = |token: &str| token.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let (mut old, mut new) = (tokens(chunk.removed()), tokens(chunk.added()));
    let mut pairs = FxHashSet::default();
    loop {
        match (old.next(), new.next()) {
            (None, None) => return Some(pairs),
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) if is_name(old) && is_name(new) => drop(pairs.insert((old, new))),
            _ => return None,
        }
    }
}

#[cfg(all(test, feature = "python"))]
mod tests {
    use super::*;
    use crate::Change;

    fn risks(before: &str, after: &str) -> Vec<f64> {
        let change = Change::from_texts([("a.py", Some(before), Some(after))]);
        lines_at_risk(&Vec::from_iter(change.chunks()))
    }

    #[test]
    fn logic_counts_in_full_and_formatting_does_not() {
        assert_eq!(risks("def f(a):\n    return g(a, 'x') < 1\n", "def f(a):\n    return g(a, 'x') <= 1\n"), [1.0]);
        assert_eq!(risks("def f(a):\n    return g(a,'x')\n", "def f(a):\n    return g( a, \"x\", )\n"), [MECHANICAL]);
        assert_eq!(risks("import a\n", "import b\n"), [TOP_LEVEL]);
    }

    #[test]
    fn a_rename_takes_several_chunks() {
        let uses = |name: &str, count| String::from_iter((0..count).map(|n| format!("def f{n}():\n    {name}({n})\n")));
        assert_eq!(risks(&uses("old", 3), &uses("new", 3)), [MECHANICAL; 3]);
        assert_eq!(risks(&uses("min", 2), &uses("max", 2)), [1.0; 2]);
    }

    #[test]
    fn moved_lines_count_for_little() {
        let (short, long) = ("def f():\n    one()\n", "def g():\n    two()\n    three()\n    four()\n");
        assert_eq!(risks(&format!("{short}{long}"), &format!("{long}{short}")), [2.0 * MECHANICAL; 2]);
    }
}
