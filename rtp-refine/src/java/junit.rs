//! Compiles and runs JUnit tests in one warm JVM, with JaCoCo.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rtp_process::{At, Error, Result, Scratch, Server, program};
use serde::Deserialize;
use serde::de::DeserializeOwned;

type Cancelled<'a> = &'a dyn Fn() -> bool;

const SOURCES: [(&str, &str); 3] = [
    ("Agent.java", include_str!("../../java/rtp_junit/Agent.java")),
    ("Probe.java", include_str!("../../java/rtp_junit/Probe.java")),
    ("Runner.java", include_str!("../../java/rtp_junit/Runner.java")),
];
const FOUR: &str = include_str!("../../java/rtp_junit/Four.java");
const FIVE: &str = include_str!("../../java/rtp_junit/Five.java");

/// Where Debian's and Fedora's packages put JaCoCo's agent.
const SYSTEM_AGENTS: [&str; 2] =
    ["/usr/share/java/org.jacoco.agent.jar", "/usr/share/java/jacoco/org.jacoco.agent.jar"];
const MARK: &str = "rtp-junit ";
const START_UP: Duration = Duration::from_secs(30);
const COMPILING: Duration = Duration::from_secs(600);

/// How one file's tests are run.
#[derive(Debug)]
pub struct Setup<'a> {
    /// As `java -cp` takes it. Relative entries are looked for in the project, and then in the current folder.
    pub classpath: &'a str,
    pub package: &'a str,
    /// JUnit 5 rather than 4.
    pub jupiter: bool,
    pub wrap: &'a [String],
}

/// What one test did.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Ran {
    /// Why it could not be started.
    pub unstarted: Option<String>,
    /// `passed`, `skipped`, or the class of what made it fail.
    pub outcome: String,
    /// The JaCoCo probes that it passed in each class under test.
    pub probes: BTreeMap<String, Vec<u32>>,
    /// The numbers in those classes' code.
    pub numbers: Vec<String>,
    /// The number, kind and text of each value that it gave to `rtp_junit.Probe.see`.
    pub seen: Vec<(usize, String, String)>,
}

/// The inner error of its methods is what became of the JVM, and completes "it ...". The next call starts another.
#[derive(Debug)]
pub struct Junit {
    jvm: Option<Jvm>,
    scratch: Scratch,
    command: Vec<OsString>,
}

impl Junit {
    /// Builds the runner against the user's JUnit. The inner error is what the classpath lacks.
    pub fn new(project: &Path, setup: &Setup<'_>) -> Result<Result<Self, String>> {
        let scratch = Scratch::copy_of(project)?;
        let (runner, agent) = (scratch.home().join("runner"), scratch.home().join("agent.jar"));
        let mut entries = vec![runner.clone()];
        entries.extend(std::env::split_paths(setup.classpath).flat_map(|entry| resolve(project, &entry)));
        let Ok(classpath) = std::env::join_paths(&entries) else {
            return Ok(Err("a folder's name holds the character that separates a classpath".to_owned()));
        };

        let framework = ("Framework.java", if setup.jupiter { FIVE } else { FOUR });
        let sources = write_sources(&runner, SOURCES.into_iter().chain([framework]))?;
        let mut javac = Command::new(jdk_tool("javac"));
        javac.args(["-proc:none", "-nowarn", "-d"]).arg(&runner).arg("-cp").arg(&classpath).args(sources);
        match program::output(&mut javac) {
            Err(Error::Tool { message, .. }) => {
                let junit = if setup.jupiter { "junit-platform-launcher and junit-jupiter-engine" } else { "JUnit 4" };
                return Ok(Err(format!("it needs JDK 11 or later, and {junit} on the classpath\n{message}")));
            }
            other => other?,
        };

        let is_jacoco = |jar: &&Path| {
            jar.is_file() && jar.file_name().is_some_and(|name| name.to_string_lossy().contains("jacoco"))
        };
        let jars = entries.iter().map(PathBuf::as_path).chain(SYSTEM_AGENTS.map(Path::new)).filter(is_jacoco);
        program::output(
            Command::new(jdk_tool("java")).arg("-cp").arg(&runner).arg("rtp_junit.Agent").arg(&agent).args(jars),
        )?;
        if !agent.exists() {
            return Ok(Err("branches are checked with JaCoCo: add its jacocoagent.jar to the classpath".to_owned()));
        }

        let mut command: Vec<OsString> = setup.wrap.iter().map(OsString::from).collect();
        let watch = format!("-javaagent:{}=output=none,exclclassloader=jdk.internal.*:sun.reflect.*", agent.display());
        // The runs are short, so the slower compiler would not pay.
        let options = [&watch, "-ea", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"].map(OsString::from);
        command.extend([jdk_tool("java").into()].into_iter().chain(options));
        command.extend([classpath, "rtp_junit.Runner".into(), setup.package.into()]);
        Ok(Ok(Self { jvm: None, scratch, command }))
    }

    /// Compiles these files, by name and text, in place of the last ones. Gives each error's line in the first, or 0.
    pub fn compile(
        &mut self,
        files: &[(&str, &str)],
        cancelled: Cancelled<'_>,
    ) -> Result<Result<Vec<(usize, String)>, String>> {
        let folder = self.compiled();
        // It is not there the first time, and any other obstacle shows when it is written to.
        let _ = fs::remove_dir_all(&folder);
        let sources = write_sources(&folder, files.iter().copied())?;
        let paths = [&folder].into_iter().chain(&sources).map(|path| path.display().to_string());
        self.exchange(&paths.fold("compile".to_owned(), |all, path| all + "\t" + &path), COMPILING, cancelled)
    }

    /// Runs one test of what was last compiled, in a copy of the project that no other test has changed.
    pub fn run(
        &mut self,
        class: &str,
        method: &str,
        patience: Duration,
        cancelled: Cancelled<'_>,
    ) -> Result<Result<Ran, String>> {
        self.scratch.reset()?;
        self.exchange(&format!("run\t{}\t{class}\t{method}", self.compiled().display()), patience, cancelled)
    }

    fn compiled(&self) -> PathBuf {
        self.scratch.home().join("tests")
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &str,
        patience: Duration,
        cancelled: Cancelled<'_>,
    ) -> Result<Result<T, String>> {
        let log = self.scratch.home().join("java.log");
        let patience = if self.jvm.is_some() { patience } else { patience.saturating_add(START_UP) };
        let mut jvm = self.jvm.take().map_or_else(|| Jvm::start(&self.command, self.scratch.root(), &log), Ok)?;
        jvm.server.send(request);
        let started = Instant::now();
        while started.elapsed() < patience {
            match jvm.replies.recv_timeout(Duration::from_millis(100)) {
                _ if cancelled() => return Err(Error::Cancelled),
                Ok(reply) => {
                    self.jvm = Some(jvm);
                    return Ok(serde_json::from_slice(&reply).map_err(|error| format!("garbles the report: {error}")));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let printed = program::last_lines(&Server::end_of_log(&log));
                    return Ok(Err(format!("ends the JVM\n{printed}").trim_end().to_owned()));
                }
            }
        }
        Ok(Err(format!("takes longer than {patience:?}")))
    }
}

#[derive(Debug)]
struct Jvm {
    server: Server,
    replies: Receiver<Vec<u8>>,
}

impl Jvm {
    fn start(words: &[OsString], folder: &Path, log: &Path) -> Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(folder);
        fs::write(log, "").at(log)?;
        let (sender, replies) = channel();
        let server = Server::start(command, log, MARK, Duration::ZERO, move |lines| {
            // Nobody listens once the JVM is dropped.
            lines.for_each(|reply| drop(sender.send(reply)));
        })?;
        Ok(Self { server, replies })
    }
}

fn jdk_tool(name: &str) -> PathBuf {
    match std::env::var_os("JAVA_HOME") {
        Some(home) if !home.is_empty() => Path::new(&home).join("bin").join(name),
        _ => name.into(),
    }
}

/// The absolute paths that an entry stands for. The compiler's API does not know `lib/*`.
fn resolve(project: &Path, entry: &Path) -> Vec<PathBuf> {
    let all_jars = entry.ends_with("*");
    let place = if all_jars { entry.parent().unwrap_or(entry) } else { entry };
    let Ok(place) = dunce::canonicalize(project.join(place)).or_else(|_| dunce::canonicalize(place)) else {
        // Java passes over what is not there, and build tools rely on that.
        return Vec::new();
    };
    if !all_jars {
        return vec![place];
    }
    let inside = fs::read_dir(place).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut jars: Vec<_> =
        inside.filter(|path| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("jar"))).collect();
    jars.sort();
    jars
}

fn write_sources<'a>(folder: &Path, files: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder).at(folder)?;
    files
        .map(|(name, text)| (folder.join(name), text))
        .map(|(path, text)| fs::write(&path, text).at(&path).map(|()| path))
        .collect()
}
