//! How a definition is used: in tests, doctests, documents and recorded calls.

mod example;
mod lookup;
mod python;
mod search;
pub(crate) mod subject;

use std::fmt::Write;
use std::path::PathBuf;

use rtp_core::{Cancel, Definition, Prepare, Result, Scorer, Snapshot, StateDir, Workspace};

pub use example::{Example, ExampleKind};
use search::Search;
use subject::Subject;

/// Finds examples in one project.
///
/// ```
/// use rtp_core::{Cancel, FileOrder, Workspace};
/// use rtp_live::Examples;
///
/// let mut workspace = Workspace::in_memory();
/// workspace.set_buffer("tax.py", "def levy(amount):\n    return amount * 2\n");
/// workspace.set_buffer("test_tax.py", "from tax import levy\n\ndef test_levy():\n    assert levy(2) == 4\n");
/// let cancel = Cancel::new();
/// let levy = workspace.snapshot(&cancel)?.file("tax.py").and_then(|file| file.definition_at(2)).unwrap();
///
/// let found = Examples::new("my-project").of(&levy, &mut workspace, &mut FileOrder::new(), &cancel)?;
/// assert_eq!(found[0].code(), "def test_levy():\n    assert levy(2) == 4");
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Examples {
    root: PathBuf,
    folders: Vec<PathBuf>,
}

impl Examples {
    /// For the project at `root`, which has its documents and its recorded calls.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), folders: Vec::new() }
    }

    /// Also searches the code and documents in these folders, which are absolute or relative to the root.
    pub fn with_folders(self, folders: Vec<PathBuf>) -> Self {
        Self { folders, ..self }
    }

    /// The definitions that a name such as `levy`, `Cart.total` or `shop.tax.levy` may mean.
    pub fn definitions_named(snapshot: &Snapshot, name: &str) -> Vec<Definition> {
        lookup::definitions_named(snapshot, name)
    }

    /// The best few examples of each kind, for a definition from the workspace's current snapshot.
    /// `scorer` chooses among the tests, and is prepared here.
    pub fn of(
        &self,
        definition: &Definition,
        workspace: &mut Workspace,
        scorer: &mut dyn Scorer,
        cancel: &Cancel,
    ) -> Result<Vec<Example>> {
        let snapshot = workspace.snapshot(cancel)?;
        scorer.prepare(&Prepare::new(&snapshot).with_cancel(cancel))?;
        let search = Search { subject: Subject::new(definition), snapshot: &snapshot, cancel };
        let found = [
            search.calls(&StateDir::locate(&self.root))?,
            search.doctests()?,
            search.tests(scorer)?,
            search.documents(&self.root, workspace)?,
            search.in_other_folders(&self.root, &self.folders)?,
        ];
        Ok(found.concat())
    }
}

/// Examples for a hover that takes no Markdown.
pub(crate) fn to_plain_text(examples: &[Example]) -> String {
    let titled = examples.iter().map(|example| {
        let place = example.place().map(|(path, line)| format!(" {path}:{line}")).unwrap_or_default();
        format!("{}{place}\n    {}", example.kind.name(), example.code().replace('\n', "\n    "))
    });
    Vec::from_iter(titled).join("\n\n")
}

/// Examples as a hover shows them. Whatever they hold stays code, and never becomes markup.
pub(crate) fn to_markdown(examples: &[Example]) -> String {
    let fence_for = |text: &str, least: usize| {
        "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(least - 1) + 1)
    };
    let (calls, others): (Vec<_>, Vec<_>) = examples.iter().partition(|example| example.kind == ExampleKind::Call);
    let calls = calls.iter().map(|call| call.code()).collect::<Vec<_>>().join("\n");
    let titled = others.iter().map(|example| {
        let (path, line) = example.place().unwrap_or_default();
        let (path, ticks) = (path.replace(char::is_control, " "), fence_for(path, 1));
        (format!("**{}** {ticks} {path}:{line} {ticks}", example.kind.name().replace('-', " ")), example.code())
    });
    let mut text = String::new();
    for (title, code) in
        (!calls.is_empty()).then(|| ("**recorded calls**".to_owned(), calls.as_str())).into_iter().chain(titled)
    {
        let fence = fence_for(code, 3);
        let _ = write!(text, "{title}\n{fence}python\n{code}\n{fence}\n\n");
    }
    text.trim_end().to_owned()
}
