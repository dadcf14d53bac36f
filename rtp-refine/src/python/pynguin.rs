//! Has Pynguin search for tests of one module, in a scratch copy.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rtp_process::Scratch;

use super::guard::environment;
use crate::{Error, Options, Result};

/// How long the search takes, unless the caller's arguments say otherwise.
const SEARCH_SECONDS: &str = "60";

/// The text of the tests. `arguments` go last, so they win over ours.
pub(crate) fn generate(root: &Path, module: &str, arguments: &[String], options: &Options) -> Result<String> {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if !module.split('.').all(is_name) {
        return Err(Error::Options(format!("`{module}` is not the name of a module, such as shop.cart")));
    }
    let environment = environment(root, options)?;
    let scratch = Scratch::copy_of(root)?;
    let source = scratch.root().join("src");
    let top = module.split('.').next().unwrap_or(module);
    let is_in_source = source.join(top).is_dir() || source.join(format!("{top}.py")).is_file();
    let project = if is_in_source { source.as_path() } else { scratch.root() };
    let (output, log) = (scratch.root().with_file_name("rtp-generated"), scratch.root().with_file_name("rtp-log"));

    let mut command = match options.wrap.split_first() {
        None => Command::new(environment.python()),
        Some((program, rest)) => {
            // A relative path is the user's, and the command starts in the copy.
            let absolute = std::path::absolute(program).ok().filter(|_| Path::new(program).components().count() > 1);
            let mut command = Command::new(absolute.unwrap_or_else(|| program.into()));
            command.args(rest).arg(environment.python());
            command
        }
    };
    command.args(["-m", "pynguin", "--no-rich", "--module-name", module, "--maximum-search-time", SEARCH_SECONDS]);
    command.arg("--seed").arg(options.seed.to_string());
    command.arg("--project-path").arg(project).arg("--output-path").arg(&output).args(arguments);
    command.env("PYNGUIN_DANGER_AWARE", "1").env("PYTHONHASHSEED", "0").env_remove("RTP_API_KEY");
    let printed = File::create(&log).and_then(|file| Ok((file.try_clone()?, file))).map_err(Error::io(&log))?;
    command.current_dir(scratch.root()).stdin(Stdio::null()).stdout(printed.0).stderr(printed.1);

    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = command.spawn().map_err(|cause| Error::Generate(format!("cannot start `{program}`: {cause}")))?;
    while child.try_wait().map_err(Error::io(&program))?.is_none() {
        if options.cancel.is_cancelled() {
            let _ = child.kill().and_then(|()| child.wait());
            return Err(Error::Cancelled);
        }
        std::thread::sleep(Duration::from_millis(50));
    }

    let files = fs::read_dir(&output).into_iter().flatten().flatten().map(|entry| entry.path());
    let tests = files.filter(|path| path.extension().is_some_and(|extension| extension == "py")).min();
    tests.and_then(|path| rtp_core::decode(&fs::read(path).ok()?)).ok_or_else(|| {
        let printed = String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned();
        if printed.contains("No module named pynguin") {
            return Error::Generate(format!("{} lacks it: `pip install pynguin`", environment.python().display()));
        }
        let lines: Vec<&str> = printed.lines().collect();
        Error::Generate(lines[lines.len().saturating_sub(10)..].join("\n"))
    })
}
