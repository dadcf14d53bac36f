//! A small project in a temporary folder, and the binary run on it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const CART: &str = "def total(prices):\n    return sum(prices)\n";
pub const TAX: &str = "def levy(amount):\n    return amount * 2\n";
pub const NEW_TAX: &str = "def levy(amount):\n    return amount * 3\n";
pub const TEST_TAX: &str = "from shop.tax import levy\n\n\ndef test_levy():\n    assert levy(amount=2) == 4\n";
const TEST_CART: &str = "from shop.cart import total\n\n\ndef test_empty():\n    assert total([]) == 0\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n";

/// The test that notices [`NEW_TAX`]. It comes last in file order.
pub const LEVY: &str = "tests/test_tax.py::test_levy";
pub const FILE_ORDER: [&str; 3] = ["tests/test_cart.py::test_empty", "tests/test_cart.py::test_total", LEVY];

/// A folder inside a temporary one, which leaves room beside it for clones and patches.
pub struct Project {
    outside: std::rc::Rc<TempDir>,
    root: PathBuf,
}

impl Project {
    pub fn empty() -> Self {
        let outside = std::rc::Rc::new(TempDir::new().unwrap());
        let root = outside.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { outside, root }
    }

    /// The shop, with no git.
    pub fn files() -> Self {
        let project = Self::empty();
        project.write_shop();
        project
    }

    /// The shop, committed on `main`.
    pub fn committed() -> Self {
        let project = Self::files();
        project.git("init -q -b main");
        project.commit();
        project
    }

    /// The shop, with [`NEW_TAX`] saved but not committed.
    pub fn edited() -> Self {
        let project = Self::committed();
        project.write("shop/tax.py", NEW_TAX);
        project
    }

    pub fn write_shop(&self) {
        self.write("pyproject.toml", "[project]\nname = \"shop\"\n");
        self.write("shop/__init__.py", "");
        self.write("shop/cart.py", CART);
        self.write("shop/tax.py", TAX);
        self.write("tests/test_cart.py", TEST_CART);
        self.write("tests/test_tax.py", TEST_TAX);
    }

    /// Another folder, named relative to this one.
    pub fn at(&self, path: &str) -> Self {
        Self { outside: self.outside.clone(), root: self.path(path) }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A program that runs here, out of reach of the developer's own git configuration.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if ["GIT_", "RTP_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.root)
            .env("HOME", self.outside.path())
            .env("XDG_CONFIG_HOME", self.outside.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs git with the words of `arguments`.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let mut git = self.command("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]);
        Run::of(git.args(arguments.split_whitespace()), b"").ok().stdout
    }

    #[track_caller]
    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
    }

    pub fn rtp(&self, arguments: &str) -> Command {
        let mut rtp = self.command(env!("CARGO_BIN_EXE_rtp"));
        rtp.args(arguments.split_whitespace());
        rtp
    }

    /// Runs `rtp rank` with the words of `arguments`.
    pub fn rank(&self, arguments: &str) -> Run {
        self.rank_reading(arguments, "")
    }

    pub fn rank_reading(&self, arguments: &str, stdin: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.rtp(&format!("rank {arguments}")), stdin.as_ref())
    }

    /// The ranked ids.
    #[track_caller]
    pub fn ids(&self, arguments: &str) -> Vec<String> {
        self.rank(&format!("--format ids {arguments}")).ids()
    }

    /// The files of the change that was ranked.
    #[track_caller]
    pub fn changed(&self, arguments: &str) -> Vec<String> {
        self.rank(&format!("--format json {arguments}")).changed()
    }

    /// Checks that the change is the one to the tax, and that its test comes first.
    #[track_caller]
    pub fn finds_the_levy(&self, arguments: &str) {
        assert_eq!(self.changed(arguments), ["shop/tax.py"]);
        assert_eq!(self.ids(arguments)[0], LEVY);
    }
}

/// How a process ended.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A process that refuses its arguments never reads.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "expected {words:?} in {self:#?}");
        self
    }

    /// Checks for exit code 2, no results, and a message that names the cause.
    #[track_caller]
    pub fn refused(self, naming: &str) -> Self {
        assert_eq!((self.code, self.stdout.as_str()), (Some(2), ""), "{self:#?}");
        self.saying(naming)
    }

    #[track_caller]
    pub fn ids(self) -> Vec<String> {
        self.ok().stdout.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    #[track_caller]
    pub fn changed(self) -> Vec<String> {
        let json = self.json();
        let chunks = json["change"]["chunks"].as_array().unwrap();
        let mut files: Vec<_> = chunks.iter().map(|chunk| chunk["path"].as_str().unwrap().to_owned()).collect();
        files.dedup();
        files
    }
}
