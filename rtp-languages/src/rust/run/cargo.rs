//! The user's command of Cargo: where it starts, and which packages and targets it takes.

use std::collections::HashSet;
use std::process::Command;

use crate::toolchain::{Exit, Job, Setup, find_program};
use rtp_core::TestId;
use rtp_process::Result;

use super::arguments::{Arguments, Kind};
use super::lints;
use crate::rust::NAME;
use crate::rust::packages::{Package, Packages, Target};

pub(super) struct Cargo {
    pub setup: Setup,
    /// Where it starts.
    pub folder: String,
    /// The `+nightly` of a command that the user has named.
    toolchain: Option<String>,
    /// The words after the subcommand.
    pub words: Vec<String>,
    pub arguments: Arguments,
    /// The packages as they were when the tool was made.
    packages: Packages,
    /// The folders of those that the command tests.
    taken: HashSet<String>,
}

impl Cargo {
    pub fn new(setup: &Setup, folder: &str, toolchain: Option<String>, words: &[String], packages: &Packages) -> Self {
        let mut cargo = Self {
            setup: setup.clone(),
            folder: folder.to_owned(),
            toolchain,
            words: words.to_vec(),
            arguments: Arguments::sort(words),
            packages: packages.clone(),
            taken: HashSet::new(),
        };
        cargo.taken = packages.all().filter(|it| cargo.takes(it)).map(|package| package.folder.clone()).collect();
        cargo
    }

    /// The start of a command, for the user's packages and features to be added to.
    pub fn command(&self, subcommand: &[&str]) -> Result<Command> {
        let mut command = self.setup.command(find_program("cargo", NAME)?, &self.folder);
        command.args(&self.toolchain).args(subcommand);
        if let Some(copy) = &self.setup.copy {
            lints::cap(&mut command, &self.setup.root.join(&self.folder));
            command.env("CARGO_TARGET_DIR", &copy.build_folder).env("CARGO_BUILD_BUILD_DIR", &copy.build_folder);
        }
        Ok(command)
    }

    /// The compiler that the command uses.
    pub fn rustc(&self) -> Command {
        let mut command = self.setup.command(std::env::var_os("RUSTC").unwrap_or("rustc".into()), &self.folder);
        command.args(&self.toolchain);
        command
    }

    /// Runs the user's command without reading it.
    pub fn run_unchanged(&self, subcommand: &[&str], job: &mut Job<'_, '_>) -> Result<Exit> {
        let mut command = self.command(subcommand)?;
        command.args(&self.words);
        let mut process = job.start(command)?;
        while process.next_line(job)?.is_some() {}
        Ok(process.finish())
    }

    pub fn line(&self, subcommand: &[&str]) -> String {
        let words = ["cargo"].iter().chain(subcommand).copied().chain(self.words.iter().map(String::as_str));
        self.setup.line(&Vec::from_iter(words), &self.folder)
    }

    /// The folder of the manifest that Cargo starts from.
    fn manifest_folder(&self) -> &str {
        let named = self.arguments.values(&["--manifest-path"]).next_back().unwrap_or("Cargo.toml");
        let path = self.setup.relative(&self.setup.root.join(&self.folder).join(named));
        path.and_then(|path| self.packages.manifest_around(&path)).unwrap_or(&self.folder)
    }

    /// The folder that the compiler's paths start from.
    pub fn workspace(&self) -> &str {
        let folder = self.manifest_folder();
        let package = self.packages.all().find(|package| package.folder == folder);
        package.and_then(|package| package.workspace.as_deref()).unwrap_or(folder)
    }

    /// Whether the command tests `package`.
    pub fn takes(&self, package: &Package) -> bool {
        let here = self.manifest_folder();
        let is_named_by = |options: &[&str]| {
            let mut globs =
                self.arguments.values(options).filter_map(|it| globset::Glob::new(it.split('@').next()?).ok());
            globs.any(|glob| glob.compile_matcher().is_match(&package.name))
        };
        let is_beside = package.workspace.as_deref() == Some(self.workspace());
        if self.arguments.has(&["--workspace", "--all"]) {
            (is_beside || package.folder == here) && !is_named_by(&["--exclude"])
        } else if self.arguments.has(&["-p", "--package"]) {
            (is_beside || package.folder == here) && is_named_by(&["-p", "--package"])
        } else if package.workspace.as_deref() == Some(here) {
            package.is_default_member
        } else {
            package.folder == here
        }
    }

    /// Whether it starts at a workspace's root, and neither the user nor the manifest has chosen members.
    pub fn has_no_chosen_members(&self) -> bool {
        let manifest = std::fs::read_to_string(self.setup.root.join(&self.folder).join("Cargo.toml"));
        let manifest = manifest.ok().and_then(|text| text.parse::<toml::Table>().ok()).unwrap_or_default();
        manifest.get("workspace").is_some_and(|workspace| workspace.get("default-members").is_none())
            && !self.arguments.has(&["-p", "--package", "--workspace", "--all", "--manifest-path"])
    }

    pub fn owns(&self, id: TestId<'_>) -> bool {
        let is_taken = |package: &Package| self.taken.contains(&package.folder);
        id.path().ends_with(".rs") && self.packages.around(id.path()).is_some_and(is_taken)
    }

    /// Whether the command surely runs this target of a package that it takes.
    pub fn runs(&self, target: &Target) -> bool {
        let chosen = Vec::from_iter(self.arguments.cargo.iter().filter(|argument| argument.kind == Kind::Target));
        let chooses = |name: &str, value: &str| match name.trim_start_matches('-') {
            "lib" => target.kind == "lib",
            "tests" | "all-targets" => target.is_tested,
            "bins" => target.is_tested && target.kind == "bin",
            kind => kind == target.kind && value == target.name,
        };
        if chosen.is_empty() { target.is_tested } else { chosen.iter().any(|it| chooses(&it.name, &it.value)) }
    }

    /// The targets that `selection` takes. It holds for every package of the command, since naming fewer would make Cargo
    /// join their features otherwise, and so build and test other code.
    pub fn targets_of<'a>(&self, selection: &[String], packages: &'a Packages) -> Vec<&'a Target> {
        let has_it = |package: &&Package| package.targets.iter().any(|target| target.selection() == selection);
        let targets = packages.all().filter(has_it).filter(|it| self.takes(it)).flat_map(|package| &package.targets);
        targets.filter(|target| target.selection() == selection).collect()
    }

    /// The project's file that the compiler calls `written`, which is from the workspace's root. That may be above ours.
    pub fn path_of(&self, written: &str) -> Option<String> {
        let start = self.setup.root.join(self.workspace());
        let path = start.ancestors().map(|folder| folder.join(written)).find(|path| path.is_file())?;
        self.setup.relative(&path)
    }
}
