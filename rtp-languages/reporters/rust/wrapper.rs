//! Cargo starts this in place of `rustc` for the members of a workspace. It has the compiler read the copies of the
//! sources that have probes, and leaves a note beside each product. `src/rust/inputs/builds.rs` is the other side.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const COPIES: &str = env!("RTP_COPIES");
const RECORDER: &str = env!("RTP_RECORDER");
/// Each of its lines has the name and the root file of a test binary that need not be built.
const SPARED: &str = env!("RTP_SPARED");
const STAND_IN: &str = r#"#!/bin/sh
case " $* " in *" --list "*) exit ;; esac
printf 'running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out (unaffected)\n'
"#;

fn main() -> io::Result<()> {
    let mut all = env::args_os().skip(1);
    let mut rustc = Command::new(all.next().unwrap_or_default());
    let mut words: Vec<OsString> = all.collect();
    let texts: Vec<String> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let values = |option: &'static str| texts.windows(2).filter(move |pair| pair[0] == option).map(|pair| &pair[1]);
    let setting = |start: &str| values("-C").find_map(|value| value.strip_prefix(start));
    let source = texts.iter().position(|word| word.ends_with(".rs") && !word.starts_with('-'));

    // A build script may ask the compiler something through this program too.
    if let (Some(source), Some(name), Some(folder), Some(_)) =
        (source, values("--crate-name").next(), values("--out-dir").next(), setting("metadata="))
    {
        let (here, stem) = (env::current_dir()?, format!("{name}{}", setting("extra-filename=").unwrap_or_default()));
        let product = |ending: &str| Path::new(folder).join(format!("{stem}{ending}"));
        let root = here.join(&texts[source]);
        let is_test = texts.iter().any(|word| word == "--test") || values("--cfg").any(|value| value == "test");
        let line = format!("{name} {}", root.display());
        let _ = fs::remove_file(product(".rtp"));
        if is_test && fs::read_to_string(SPARED).unwrap_or_default().lines().any(|spared| spared == line) {
            // It depends on a file that is never there, so Cargo asks again the next time.
            fs::write(product(".d"), format!("{stem}: /rtp/spared\n"))?;
            let _ = fs::remove_file(product(""));
            fs::write(product(""), STAND_IN)?;
            return fs::set_permissions(product(""), PermissionsExt::from_mode(0o755));
        }

        let copy_of = |path: &Path| PathBuf::from(format!("{COPIES}{}", path.display()));
        if copy_of(&root).is_file() {
            let (start, shown) =
                if Path::new(&texts[source]).is_absolute() { (Path::new("/"), "/") } else { (&*here, "") };
            words[source] = copy_of(&root).into();
            words.push(format!("--remap-path-prefix={}={shown}", copy_of(start).display()).into());
            words.push(format!("--extern=__rtp={RECORDER}").into());
            // Whatever uses this crate looks for the recorder beside it.
            let _ =
                fs::hard_link(RECORDER, Path::new(folder).join(Path::new(RECORDER).file_name().unwrap_or_default()));

            let variable = |name| env::var(name).unwrap_or_default();
            let is_macro = values("--crate-type").any(|kind| kind == "proc-macro");
            let kind = if is_test {
                "test"
            } else if is_macro {
                "macro"
            } else {
                "other"
            };
            let mut note = vec![kind.to_owned(), line, variable("CARGO_MANIFEST_DIR"), variable("OUT_DIR")];
            note.extend(values("--extern").filter_map(|value| Some(value.split_once('=')?.1.to_owned())));
            fs::write(product(".rtp"), note.join("\n"))?;
        }
    }
    Err(rustc.args(words).exec())
}
