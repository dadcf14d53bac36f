//! Environment variables as inputs. A value is kept only as a salted hash.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

use sha2::{Digest, Sha256};

use super::disk::{Disk, hash_of_bytes};

/// Variables that alter no result, or that differ in every run by design.
const HARMLESS: &str = "PYTEST_CURRENT_TEST PYTEST_VERSION PYTHONDONTWRITEBYTECODE PYTHONHASHSEED \
    PYTHONPYCACHEPREFIX PYTHONSTARTUP PYTHONUNBUFFERED PYTHON_BASIC_REPL";
/// How the names begin that tell one shell, job or commit from another. They count only where a test names them.
const OF_THE_MOMENT: &str = "ACTIONS_ ALACRITTY_ ATUIN_ BUILDKITE_ BUILD_ CIRCLE_ CI_ COLUMNS COV_CORE_ DBUS_ DIRENV_ \
    GITHUB_ GITLAB_ GIT_ GNOME_TERMINAL_ GPG_TTY HOSTNAME INVOCATION_ID ITERM_ JOURNAL_STREAM KITTY_ KONSOLE_ LINES \
    MAKEFLAGS MAKELEVEL MFLAGS OLDPWD PS1 PWD PYTEST_XDIST_ RTP_ RUNNER_ SECURITYSESSIONID SHLVL SSH_ STARSHIP_ STY \
    SYSTEMD_ TERM_SESSION_ID TMUX VIRTUAL_ENV VSCODE_ WEZTERM_ WINDOWID WT_SESSION XDG_SESSION_ ZELLIJ _";

/// Those of rtp itself, as they would read in any checkout.
pub(crate) fn ours(disk: &Disk) -> BTreeMap<String, String> {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), disk.mask(&text(value)))).collect()
}

pub(crate) fn new_salt() -> String {
    format!("{:016x}", RandomState::new().hash_one(0))
}

/// A hash of the variables whose names are wanted, from which no value can be looked up in a table.
pub(crate) fn salted(variables: &BTreeMap<String, String>, salt: &str, is_wanted: impl Fn(&str) -> bool) -> u64 {
    let mut hasher = Sha256::new_with_prefix(salt);
    for (name, value) in variables.iter().filter(|(name, _)| is_wanted(name)) {
        hasher.update(format!("\0{name}={value}"));
    }
    hash_of_bytes(&hasher.finalize())
}

pub(crate) fn is_lasting(variable: &str) -> bool {
    !OF_THE_MOMENT.split_whitespace().any(|start| variable.starts_with(start))
        && !HARMLESS.split_whitespace().any(|name| name == variable)
}
