//! The inputs that come with the way in which pytest is started: its interpreter, settings, arguments and variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::inputs::disk::{ABSENT, Disk, hash_of, hash_of_bytes, join};
use crate::inputs::variables::is_lasting;

/// How pytest is started.
#[derive(Clone, Debug, Deserialize)]
pub struct PytestStart {
    /// The interpreter, as `sys.executable` names it.
    pub python: PathBuf,
    /// The current folder.
    pub folder: PathBuf,
    /// The arguments after `pytest`.
    pub arguments: Vec<String>,
    /// Its whole environment, unless that is ours.
    pub variables: Option<BTreeMap<String, String>>,
}

/// Options that choose tests or shape the report, and alter no test's result. Those of the first list take no value.
const FLAGS_FOR_THE_RUN: &str = "--cov-append --cov-branch --disable-warnings --exitfirst --failed-first --ff \
    --last-failed --lf --new-first --nf --no-cov --no-header --no-summary --quiet --rtp --rtp-affected --rtp-observe \
    --rtp-record --rtp-strict --showlocals --verbose -l -q -qq -v -vv -vvv -x -xq -xv -qx -vx";
const OPTIONS_FOR_THE_RUN: &str = "--basetemp --color --cov --cov-fail-under --cov-report --deselect --dist \
    --durations --ignore --ignore-glob --junit-xml --junitxml --maxfail --numprocesses --tb -k -m -n -r";
/// Those of the second list that alter which tests there are.
const SELECTING: [&str; 7] = ["--deselect", "--ignore", "-k", "-m", "--lf", "--last-failed", "--cov"];
/// How the names begin of the variables that are read before any recorder runs, or by C code.
const READ_AT_THE_START: [&str; 9] = ["DYLD_", "LANG", "LC_", "LD_", "OMP_", "PYTEST_", "PYTHON", "SSL_CERT_", "TZ"];

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

impl PytestStart {
    /// The folder of the interpreter's environment.
    pub(super) fn environment(&self) -> PathBuf {
        let programs = self.python.parent().unwrap_or(&self.python);
        let is_in_subfolder = programs.ends_with("bin") || programs.ends_with("Scripts");
        programs.parent().filter(|_| is_in_subfolder).unwrap_or(programs).to_owned()
    }

    pub(super) fn interpreter(&self, disk: &mut Disk) -> u64 {
        let real = dunce::canonicalize(&self.python).unwrap_or_else(|_| self.python.clone());
        let settings = disk.text("<env>/pyvenv.cfg").unwrap_or_default();
        let is_telling = |line: &&str| line.starts_with("version") || line.starts_with("include-system");
        // A program that only loads a shared library is the same in every version, and this file beside it is not.
        let version = real.file_name().map(|name| Path::new("../../lib").join(name).join("os.py"));
        let library = version.and_then(|library| dunce::canonicalize(real.parent()?.join("bin").join(library)).ok());
        let hashes =
            Vec::from_iter([Some(real), library].into_iter().flatten().map(|it| disk.file(&it.to_string_lossy()).0));
        hash_of(&(hashes, Vec::from_iter(settings.lines().filter(is_telling))))
    }

    /// A hash of the arguments that may alter a result, and with `selects` of those that choose the tests.
    pub(super) fn arguments(&self, selects: bool, disk: &Disk) -> u64 {
        let (mut kept, mut words) = (vec![disk.portable(&self.folder)], self.arguments.iter().peekable());
        let mut may_be_value = false;
        while let Some(word) = words.next() {
            let is_long = word.starts_with("--");
            let name = if is_long { word.split('=').next() } else { word.get(..2).filter(|_| word.starts_with('-')) };
            let name = name.unwrap_or_default();
            let is_flag = is_among(word, FLAGS_FOR_THE_RUN);
            if is_flag || is_among(name, OPTIONS_FOR_THE_RUN) || name.starts_with("--rtp-") {
                let value = words.next_if(|next| !is_flag && name == word && !next.starts_with('-'));
                if selects && SELECTING.iter().any(|start| name.starts_with(start)) {
                    kept.extend([word].into_iter().chain(value).map(|word| disk.mask(word)));
                }
                may_be_value = false;
                continue;
            }
            // `@FILE` stands for the arguments in that file.
            let listed = word.strip_prefix('@').and_then(|name| std::fs::read(self.folder.join(name)).ok());
            let is_place = !may_be_value && self.folder.join(word.split("::").next().unwrap_or(word)).exists();
            if selects || !is_place {
                kept.push(listed.map_or_else(|| disk.mask(word), |bytes| hash_of_bytes(&bytes).to_string()));
            }
            may_be_value = word.starts_with('-') && name == word;
        }
        hash_of(&kept)
    }

    /// Its variables, as they would read in any checkout.
    pub(super) fn portable_variables(&self, disk: &Disk) -> BTreeMap<String, String> {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let ours = || std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        let mut variables: BTreeMap<String, String> = self.variables.clone().unwrap_or_else(ours);
        // Python sets this itself where the locale is C.
        variables.retain(|name, value| name != "LC_CTYPE" || value != "C.UTF-8");
        if let (Some(path), Some(programs)) = (variables.get_mut("PATH"), self.python.parent()) {
            let others = std::env::split_paths(path).skip_while(|folder| folder == programs);
            *path = std::env::join_paths(others).map(text).unwrap_or_default();
        }
        variables.values_mut().for_each(|value| *value = disk.mask(value));
        variables
    }
}

pub(super) fn is_read_at_the_start(variable: &str) -> bool {
    READ_AT_THE_START.iter().any(|start| variable.starts_with(start)) && is_lasting(variable)
}

/// A hash of what the files in a folder say to pytest, and whether one of them was edited since the start.
pub(super) fn settings(folder: &str, disk: &mut Disk) -> (u64, bool) {
    let (mut parts, mut is_edited) = (Vec::new(), false);
    for name in ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"] {
        let path = join(folder, name);
        is_edited |= disk.file(&path).1;
        parts.push(disk.text(&path).map_or(ABSENT, |text| settings_in(name, &text)));
    }
    (hash_of(&parts), is_edited)
}

fn settings_in(name: &str, text: &str) -> u64 {
    if name == "pyproject.toml" {
        let section = |table: toml::Table| Some(table.get("tool")?.get("pytest")?.to_string());
        return text.parse().map_or_else(|_| hash_of(text), |table| hash_of(&section(table)));
    }
    let (mut lines, mut is_ours) = (Vec::new(), name.contains("pytest"));
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.starts_with(['#', ';'])) {
        if line.starts_with('[') {
            is_ours = name.contains("pytest") || line.contains("pytest]");
        }
        lines.extend(is_ours.then_some(line));
    }
    if lines.is_empty() && !name.contains("pytest") { ABSENT } else { hash_of(&lines) }
}
