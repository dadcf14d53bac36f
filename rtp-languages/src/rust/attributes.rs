//! What the attributes and documentation before an item say about it.

use std::ops::Range;

/// The words on a code fence that leave the block an example that rustdoc lists.
const EXAMPLE_WORDS: [&str; 7] =
    ["rust", "should_panic", "no_run", "compile_fail", "ignore", "test_harness", "standalone_crate"];

/// The attributes and documentation comments that have been seen since the last item.
#[derive(Clone, Debug, Default)]
pub(super) struct Leading<'a> {
    pub bytes: Option<Range<usize>>,
    pub is_test: bool,
    /// Whether it is compiled only for tests.
    pub is_for_tests: bool,
    pub is_documented: bool,
    /// The value of `#[path = "…"]`.
    pub path: Option<&'a str>,
}

impl<'a> Leading<'a> {
    pub fn add_comment(&mut self, bytes: Range<usize>) {
        self.is_documented = true;
        self.extend(bytes);
    }

    /// `text` is what stands between the brackets.
    pub fn add_attribute(&mut self, text: &'a str, bytes: Range<usize>) {
        let name = name_of(text);
        let words = || text.split(|letter: char| !letter.is_alphanumeric() && !"_\"-".contains(letter));
        self.is_test |= is_test(text);
        self.is_for_tests |=
            name == "cfg" && words().any(|word| word == "test") && !text.contains("not(test") && !text.contains("any(");
        self.is_documented |= words().any(|word| word == "doc");
        self.path = self.path.or(text.split('"').nth(1).filter(|_| name == "path"));
        self.extend(bytes);
    }

    fn extend(&mut self, bytes: Range<usize>) {
        self.bytes = Some(self.bytes.as_ref().map_or(bytes.start, |known| known.start)..bytes.end);
    }

    /// The bytes of the documentation, if it has an example.
    pub fn examples(&self, source: &str) -> Option<Range<usize>> {
        self.bytes.clone().filter(|bytes| self.is_documented && source.get(bytes.clone()).is_some_and(has_example))
    }
}

/// The last name of an attribute's path: `test` for `tokio::test(flavor = "multi_thread")`.
fn name_of(attribute: &str) -> &str {
    attribute.split(['(', '=']).next().and_then(|path| path.rsplit(':').next()).unwrap_or_default().trim()
}

pub(super) fn is_test(attribute: &str) -> bool {
    let name = name_of(attribute);
    matches!(name, "test" | "bench" | "rstest" | "test_case" | "test_matrix" | "quickcheck" | "proptest")
        || name.ends_with("_test")
}

fn has_example(documentation: &str) -> bool {
    let fences = documentation.lines().filter_map(|line| line.split_once("```").or_else(|| line.split_once("~~~")));
    let is_fence =
        |(before, _): &(&str, &str)| before.trim_end().ends_with(['/', '!', '*', '"', '>']) || before.trim().is_empty();
    // Every other fence closes a block.
    fences.filter(is_fence).step_by(2).any(|(_, language)| {
        let mut words =
            language.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|it| !it.is_empty());
        words.next().is_none_or(|word| EXAMPLE_WORDS.contains(&word) || word.starts_with("edition"))
    })
}
