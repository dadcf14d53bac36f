//! What the records say of each test for one change.

use crate::probe::Role;

/// What one test ran of a change. Sums run over chunks or functions, times their confidence.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Evidence {
    /// For each chunk, a half for running any of it and a half for running all, times the root of its size.
    pub lines: f32,
    /// Each changed line shares one point among the tests that ran it.
    pub rare_changed_lines: f32,
    /// Like `lines`, for chunks in the test's own body.
    pub own_lines: f32,
    /// Each changed function counts for more, the fewer tests ran it.
    pub functions: f32,
    /// Each line of a changed function shares one point among the tests that ran it.
    pub rare_function_lines: f32,
    /// Ran the class or file of a chunk that no test ran.
    pub nearby: f32,
    /// A hash of the lines that it ran in the changed functions, or 0.
    pub behaviour: u64,
    /// It ran code that uses a value which changed code computed at import.
    pub uses_import: bool,
    /// The rarest chunk that it ran.
    pub best: Option<Hit>,
    /// Indices into [`Findings::names`].
    pub function: u32,
    pub surroundings: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub chunk: usize,
    pub role: Role,
    pub stale: bool,
    /// The test ran a line beside the chunk, and none of the chunk's own.
    pub is_beside: bool,
    pub value: f32,
    pub rarity: f32,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// By row of the history.
    pub tests: Vec<Evidence>,
    pub names: Vec<String>,
    /// Changed code runs at import, and no test ran any changed line. Coverage then cannot clear a test.
    pub acts_only_at_import: bool,
    /// Whether any test has [`Evidence::uses_import`].
    pub has_import_users: bool,
}
