//! Asks Cargo and the compiler about all that may alter a result and is no code.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde_json::Value;

use super::arguments::Kind;
use super::cargo::Cargo;
use super::lints;
use crate::rust::inputs::Start;

/// How the variables begin that Cargo, the compiler or a dependency's build script goes by.
const VARIABLES: &str = "CARGO_BUILD_RUST CARGO_BUILD_TARGET CARGO_ENCODED_ CARGO_PROFILE_ CARGO_TARGET_ CARGO_UNSTABLE_ CC CFLAGS CXX \
    LDFLAGS NEXTEST_PROFILE PKG_CONFIG RUSTC_BOOTSTRAP RUSTDOC RUSTFLAGS RUST_MIN_STACK RUST_TEST_SHUFFLE";
/// The options that alter only what is shown, or how soon.
const HARMLESS: &str = "--color --frozen --jobs --locked --no-capture --no-fail-fast --nocapture --offline --quiet --show-output \
    --timings --verbose -j -q -v -vv";

pub(super) struct Settings {
    pub start: Start,
    /// The user's own target folder, and whether Cargo knows of a build folder beside that.
    pub target: PathBuf,
    pub has_build_folder: bool,
    pub compiler: String,
}

impl Settings {
    /// `None` if either fails, as the user's command then will.
    pub fn of(cargo: &Cargo, runner: &str) -> Option<Self> {
        let (time, arguments, mut metadata) = (SystemTime::now(), &cargo.arguments, cargo.command(&["metadata"]).ok()?);
        let passed_on = arguments.cargo.iter().filter(|it| matches!(&*it.name, "--manifest-path" | "--config" | "-Z"));
        metadata.args(["--no-deps", "--format-version=1"]).args(passed_on.flat_map(|it| &it.words));
        let output = |command: &mut Command| command.output().ok().filter(|it| it.status.success()).map(|it| it.stdout);
        let (metadata, compiler) = rayon::join(|| output(&mut metadata), || output(cargo.rustc().arg("-vV")));
        let (metadata, compiler): (Value, _) =
            (serde_json::from_slice(&metadata?).ok()?, String::from_utf8(compiler?).ok()?);

        let (root, packages) = (&cargo.setup.root, metadata["packages"].as_array()?);
        let (folder, path_of) = (root.join(&cargo.folder), |value: &Value| value.as_str().map(PathBuf::from));
        let workspace = path_of(&metadata["workspace_root"])?;
        let manifests =
            packages.iter().filter_map(|it| path_of(&it["manifest_path"])).chain([workspace.join("Cargo.toml")]);
        let telling = arguments
            .cargo
            .iter()
            .chain(&arguments.harness)
            .filter(|it| !HARMLESS.split_whitespace().any(|name| name == it.name));
        let (others, choosing): (Vec<_>, Vec<_>) = telling
            .filter(|it| !matches!(it.kind, Kind::ForRuns | Kind::Folder))
            .partition(|it| it.kind == Kind::Other);
        let words = |arguments: Vec<&super::arguments::Argument>| {
            Vec::from_iter(arguments.iter().map(|it| it.words.join("\0"))).join("\0")
        };

        let mut settings = vec![
            ("rustc".to_owned(), compiler.clone()),
            (runner.to_owned(), format!("{}\0{}", cargo.folder, words(others))),
        ];
        let is_telling =
            |name: &str| !name.ends_with("_DIR") && VARIABLES.split_whitespace().any(|start| name.starts_with(start));
        let variables =
            std::env::vars_os().map(|(name, value)| [name, value].map(|it| it.to_string_lossy().into_owned()));
        settings.extend(variables.filter(|[name, _]| is_telling(name)).map(|[name, value]| (name, value)));
        let named = arguments.values(&["--config", "--config-file"]).map(|path| folder.join(path));
        let files = lints::settings_files(&folder).chain(named).chain([workspace.join(".config/nextest.toml")]);
        let texts = files.filter_map(|path| std::fs::read_to_string(path).ok());
        settings.push(("files".to_owned(), Vec::from_iter(texts).join("\0")));

        let targets = Vec::from_iter(packages.iter().map(|package| package["targets"].to_string()));
        let target = arguments.values(&["--target-dir"]).next_back().map(|path| folder.join(Path::new(path)));
        let (selection, manifests) = (words(choosing) + &targets.join("\n"), manifests.collect());
        Some(Self {
            start: Start {
                root: root.clone(),
                time,
                workspace,
                manifests,
                settings,
                selection,
                ledger: Default::default(),
            },
            target: target.or(path_of(&metadata["target_directory"]))?,
            has_build_folder: metadata.get("build_directory").is_some(),
            compiler,
        })
    }
}
