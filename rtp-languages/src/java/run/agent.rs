//! Builds the Java agent that steers JUnit, and gives it to a command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::toolchain::{Hook, cached_folder, find_program};
use rtp_process::{At, Error, Result};

use crate::java::NAME;

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../reporters/java/", $name)))
    };
}

const SOURCES: [(&str, &str); 15] = [
    source!("Agent.java"),
    source!("Call.java"),
    source!("Children.java"),
    source!("ClassFile.java"),
    source!("Events.java"),
    source!("Four.java"),
    source!("Order.java"),
    source!("Patcher.java"),
    source!("Platform.java"),
    source!("Probes.java"),
    source!("Reads.java"),
    source!("Recorder.java"),
    source!("Reflection.java"),
    source!("Run.java"),
    source!("Surefire.java"),
];
/// It lies beside the jar, because a new path on each run would defeat Gradle's configuration cache.
const SCRIPT: (&str, &str) = source!("hook.init.gradle");
const SCRIPT_FOR_A_PART: (&str, &str) = source!("part.init.gradle");
const SCRIPT_FOR_RECORDING: (&str, &str) = source!("record.init.gradle");
/// Every class loader sees the boot path. The jar is not on it, or tests would take its manifest for their own.
const MANIFEST: &str = "Premain-Class: rtp_hook.Agent\nBoot-Class-Path: classes\nCan-Retransform-Classes: true\n";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// The agent skips tests only if `is_part`. It sets the number of `forks` where the build does not.
pub(super) fn hook(is_part: bool, is_recorded: bool, forks: Option<usize>) -> Result<Hook> {
    let (mut files, count) = (Vec::new(), forks.unwrap_or(1).to_string());
    let script = format!("allprojects {{ tasks.withType(Test).configureEach {{ maxParallelForks = {count} }} }}");
    if is_part {
        files.push(SCRIPT_FOR_A_PART);
    }
    if is_recorded {
        files.push(SCRIPT_FOR_RECORDING);
    }
    if forks.is_some() {
        files.extend([("forks.txt", &*count), ("forks.init.gradle", &*script)]);
    }
    Hook::new(&files)
}

/// Makes every JVM that `command` starts load the agent, beside the user's own options.
pub(super) fn add_to(command: &mut Command) -> Result<()> {
    // It must outlast the run, as Gradle's daemon and its configuration cache do.
    let key = Vec::from_iter(SOURCES.iter().map(|(_, text)| *text).chain([SCRIPT.1, MANIFEST]));
    let jar = cached_folder("java", &key, build)?.join("agent.jar");
    let Some(jar) = jar.to_str().filter(|path| !path.contains(['=', '"'])) else {
        return Err(Error::tool("java", &format!("an agent cannot have the path {}", jar.display())));
    };
    let ours = if jar.contains([' ', '\'']) { format!("\"-javaagent:{jar}\"") } else { format!("-javaagent:{jar}") };
    // It comes first, because it cannot change a class that another agent has loaded.
    let mut options = OsString::from(&ours);
    if let Some(theirs) = std::env::var_os(JAVA_OPTIONS) {
        options.push(" ");
        options.push(theirs);
    }
    command.env(JAVA_OPTIONS, options).env("RTP_JAVA_AGENT", ours);
    Ok(())
}

fn build(folder: &Path) -> Result<()> {
    std::fs::create_dir(folder.join("classes")).at(folder)?;
    for (name, text) in SOURCES.into_iter().chain([SCRIPT, ("manifest.txt", MANIFEST)]) {
        std::fs::write(folder.join(name), text).at(folder)?;
    }
    // The tests may run on an older Java than the build does.
    let options = ["-source", "8", "-target", "8", "-nowarn", "-proc:none", "-cp", ".", "-d", "classes"];
    call("javac", &[&options[..], &SOURCES.map(|(name, _)| name)].concat(), folder)?;
    call("jar", &["cfm", "agent.jar", "manifest.txt"], folder)
}

fn call(program: &str, arguments: &[&str], folder: &Path) -> Result<()> {
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let in_home = std::env::var_os("JAVA_HOME").map(|home| PathBuf::from(home).join("bin").join(name));
    let path = in_home.filter(|path| path.is_file()).map_or_else(|| find_program(program, NAME), Ok)?;
    let mut command = Command::new(&path);
    let output = command.args(arguments).current_dir(folder).env_remove(JAVA_OPTIONS).output();
    let output = output.at(&path)?;
    if output.status.success() { Ok(()) } else { Err(Error::tool(program, &String::from_utf8_lossy(&output.stderr))) }
}
