//! One example, and where it comes from.

/// Where an [`Example`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExampleKind {
    /// A call that `rtp record` saw, with its arguments and result.
    Call,
    /// Code in a docstring.
    Doctest,
    /// A test that names the definition.
    Test,
    /// The best test that reaches the definition through other code, where none names it.
    RelatedTest,
    /// A code block in Markdown or reStructuredText.
    Document,
    /// A function in one of the other folders.
    Code,
}

impl ExampleKind {
    /// Its name in JSON, such as `related-test`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Doctest => "doctest",
            Self::Test => "test",
            Self::RelatedTest => "related-test",
            Self::Document => "document",
            Self::Code => "code",
        }
    }
}

/// One use of a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Example {
    pub(super) kind: ExampleKind,
    pub(super) place: Option<(String, u32)>,
    pub(super) code: String,
}

impl Example {
    /// Where it comes from.
    pub fn kind(&self) -> ExampleKind {
        self.kind
    }

    /// Its file and first line, from 1. The path is from the project's root, or starts with one of
    /// the other folders as that was named. A call has no place.
    pub fn place(&self) -> Option<(&str, u32)> {
        self.place.as_ref().map(|(path, line)| (path.as_str(), *line))
    }

    /// Its text, without indentation. Of a long one, this is the part around the use.
    pub fn code(&self) -> &str {
        &self.code
    }
}
