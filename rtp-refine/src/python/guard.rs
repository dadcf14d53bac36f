//! Runs trials of a pytest file in a scratch copy, from a process that has already collected it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use rtp_languages::copy::{CopyOptions, CopyRunner, Environment, Report, Request};
use rtp_languages::python::PythonEnvironment;
use rtp_mutate::{Mutant, all_operators};
use rtp_process::{End, Limits, Scratch};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::language::{Branch, Guard, MutantSite, Observation, Outcome, Setup, Test, TestFile, Trial};
use crate::literal::Literal;
use crate::{Error, Options, Result};

const PLUGIN: &str = "rtp_refine_trials";
const MEMORY: u64 = 4 << 30;
/// How long importing a project may take.
const START_UP: Duration = Duration::from_secs(600);

/// What became of each case of a test: `passed`, `failed`, `expected` or `skipped`, and the exception.
type Cases = Vec<(String, String)>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct TrialResult {
    broken: Option<String>,
    outcomes: Cases,
    arcs: BTreeMap<String, Vec<(i64, i64)>>,
    limits: Vec<f64>,
    seen: Vec<(usize, Vec<Value>)>,
    reached: usize,
    seconds: f64,
}

#[derive(Deserialize)]
struct FileResult {
    outcomes: HashMap<String, Cases>,
    imported: HashMap<String, Vec<u32>>,
}

pub(super) struct Pytest {
    runner: Box<dyn CopyRunner>,
    /// What the runner's copy is restored from: the project, with the plugin and the file.
    original: Scratch,
    path: String,
    names: Vec<String>,
    test_timeout: Duration,
    /// The processor time of the slowest test as it was, once that is known.
    slowest: Option<f64>,
    /// Whether installed packages are the code under test, because the tests reach none in the project.
    installed: bool,
    /// A branch is a step from one line of a file to another, or to or from outside a function.
    branches: BTreeMap<(String, i64, i64), Branch>,
    imported: HashMap<String, Vec<u32>>,
    mutants: Vec<Mutant>,
}

pub(super) fn environment(root: &std::path::Path, options: &Options) -> Result<PythonEnvironment> {
    Ok(PythonEnvironment::existing(root, options.python.as_deref())?)
}

impl Pytest {
    pub fn new(setup: &Setup<'_>) -> Result<Self> {
        let environment = environment(setup.root, setup.options)?;
        let original = Scratch::copy_of(setup.root)?;
        let plugin = include_str!("../../python/rtp_refine_trials.py");
        for (name, text) in [(format!("{PLUGIN}.py").as_str(), plugin), (setup.path, setup.text)] {
            let path = original.root().join(name);
            // A new file is made, so that nothing is written through a link or stopped by a read-only file.
            let _ = fs::remove_file(&path);
            let made = path.parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::write(&path, text)).map_err(Error::io(&path))?;
        }
        let options = CopyOptions {
            wrap: setup.options.wrap.clone(),
            arguments: vec!["-p".to_owned(), PLUGIN.to_owned(), format!("./{}", setup.path)],
            cancel: setup.options.cancel.clone(),
            ..CopyOptions::default()
        };
        let mut runner = environment.runner(original.duplicate()?, &[setup.path], &options)?;
        runner.collect(&[setup.path])?;
        Ok(Self {
            runner,
            original,
            path: setup.path.to_owned(),
            names: setup.file.tests.iter().map(|test| qualified_name(test, setup.text)).collect(),
            test_timeout: setup.options.patience,
            slowest: None,
            installed: false,
            branches: BTreeMap::new(),
            imported: HashMap::new(),
            mutants: Vec::new(),
        })
    }

    fn scratch_file(&mut self, name: &str) -> PathBuf {
        self.runner.scratch().root().with_file_name(name)
    }

    /// One run of pytest, with `file` altered. Returns its report, and the lines that the plugin wrote.
    fn exchange(
        &mut self,
        trials: Option<&[Trial]>,
        file: Option<(&str, &[u8])>,
        warm: bool,
    ) -> Result<(Report, String)> {
        self.runner.scratch().reset()?;
        if let Some((path, content)) = file {
            self.runner.scratch().write(path, content)?;
        }
        let patience = self.test_timeout.as_secs_f64();
        let trial = |trial: &Trial| json!({ "name": self.names[trial.test], "code": trial.code });
        let request = json!({
            "trials": trials.map(|trials| trials.iter().map(trial).collect::<Vec<_>>()),
            "path": self.path,
            "trace": file.is_none(),
            "installed": self.installed,
            "patience": patience,
            "processor": self.slowest.map_or(patience, |slowest| 1.0 + 10.0 * slowest),
        });
        let (asked, answered) = (self.scratch_file("trials.json"), self.scratch_file("results.jsonl"));
        fs::write(&asked, request.to_string()).map_err(Error::io(&asked))?;
        fs::write(&answered, "").map_err(Error::io(&answered))?;

        // The plugin times each trial. This limit is for one that defeats it, and for a whole file.
        let tests = u32::try_from(trials.map_or(1, <[Trial]>::len)).unwrap_or(u32::MAX);
        let limits = Limits::for_control(self.test_timeout.saturating_mul(tests).saturating_add(START_UP));
        let request = Request::new(limits.with_memory(MEMORY));
        let report = if warm { self.runner.run_collected(&request, file.map(|(path, _)| path))? } else { None };
        let report = report.map_or_else(|| self.runner.run(&request), Ok)?;
        Ok((report, fs::read_to_string(&answered).unwrap_or_default()))
    }

    fn try_all(&mut self, trials: &[Trial], mutant: Option<&Mutant>) -> Result<Vec<TrialResult>> {
        let altered = mutant.map(|mutant| (mutant.path(), mutant.apply()));
        let ran_on_import = |m: &Mutant| self.imported.get(m.path()).is_some_and(|lines| lines.contains(&m.line()));
        let warm = !mutant.is_some_and(ran_on_import);
        let mut tried = Vec::new();
        while tried.len() < trials.len() {
            let file = altered.as_ref().map(|(path, content)| (*path, content.as_slice()));
            let (report, lines) = self.exchange(Some(&trials[tried.len()..]), file, warm)?;
            let done = tried.len();
            tried.extend(lines.lines().map_while(|line| serde_json::from_str(line).ok()));
            // Otherwise the rest are asked for again, so one trial cannot spoil them.
            if tried.len() == done {
                tried.push(TrialResult {
                    broken: Some(format!("stops pytest, which {}", report.end())),
                    ..TrialResult::default()
                });
            }
        }
        tried.truncate(trials.len());
        Ok(tried)
    }

    fn observe(&mut self, tried: TrialResult) -> Observation {
        let arcs = tried.arcs.iter().flat_map(|(path, arcs)| arcs.iter().map(|(from, to)| (path.clone(), *from, *to)));
        let number = |arc| {
            let next = self.branches.len() as Branch;
            *self.branches.entry(arc).or_insert(next)
        };
        Observation {
            branches: arcs.map(number).collect(),
            outcome: tried.broken.map_or_else(|| outcome(&tried.outcomes), Outcome::Broken),
            seen: tried.seen.iter().map(|(number, value)| (*number, value.first().and_then(literal))).collect(),
            reached: tried.reached,
            limits: tried.limits,
        }
    }
}

impl Guard for Pytest {
    fn run(&mut self, trials: &[Trial], mutant: Option<usize>) -> Result<Vec<Observation>> {
        let mutant = mutant.map(|index| self.mutants[index].clone());
        let mut tried = self.try_all(trials, mutant.as_ref())?;
        if self.slowest.is_none() {
            self.installed = tried.iter().all(|tried| tried.arcs.keys().all(|path| is_test_code(path)));
            if self.installed {
                tried = self.try_all(trials, None)?;
            }
            self.slowest = Some(tried.iter().map(|tried| tried.seconds).fold(0.0, f64::max));
        }
        Ok(tried.into_iter().map(|tried| self.observe(tried)).collect())
    }

    fn run_file(&mut self, text: &str, file: &TestFile) -> Result<Vec<Outcome>> {
        let path = self.path.clone();
        let (report, line) = self.exchange(None, Some((&path, text.as_bytes())), false)?;
        self.runner.check_imports(&report, &[])?;
        let problem = match (report.collection_errors().next(), report.end(), serde_json::from_str::<FileResult>(&line))
        {
            (None, End::Finished, Ok(whole)) => {
                self.imported = whole.imported;
                let cases = |test| whole.outcomes.get(&qualified_name(test, text)).map_or(&[][..], Vec::as_slice);
                return Ok(file.tests.iter().map(|test| outcome(cases(test))).collect());
            }
            (Some((_, message)), ..) => format!("cannot be imported: {message}"),
            (None, end, _) => format!("stops pytest, which {end}\n{}", report.output()),
        };
        Ok(vec![Outcome::Broken(problem); file.tests.len()])
    }

    fn mutants(&mut self, branches: &BTreeSet<Branch>) -> Result<Vec<MutantSite>> {
        let mut covered: BTreeMap<&str, BTreeMap<u32, BTreeSet<Branch>>> = BTreeMap::new();
        for ((path, _, to), branch) in &self.branches {
            if let Ok(line) = u32::try_from(*to)
                && branches.contains(branch)
                && !path.starts_with('/')
                && !is_test_code(path)
            {
                covered.entry(path).or_default().entry(line).or_default().insert(*branch);
            }
        }
        // A constant or a default argument is set on import, and any test that runs its file may depend on it.
        for (path, lines) in &mut covered {
            let in_file: BTreeSet<Branch> = lines.values().flatten().copied().collect();
            for line in self.imported.get(*path).into_iter().flatten() {
                lines.insert(*line, in_file.clone());
            }
        }
        let mut sites = Vec::new();
        for (path, lines) in &covered {
            let Ok(bytes) = fs::read(self.original.root().join(path)) else { continue };
            let ranges: Vec<_> = lines.keys().map(|line| *line..line + 1).collect();
            for mutant in Mutant::in_file(path, bytes, &ranges, &all_operators()) {
                sites.push(MutantSite::new(&mutant, lines.get(&mutant.line()).cloned().unwrap_or_default()));
                self.mutants.push(mutant);
            }
        }
        self.runner.scratch().reset()?;
        self.runner.collect(&covered.keys().copied().collect::<Vec<_>>())?;
        Ok(sites)
    }
}

fn is_test_code(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, "test" | "tests" | "conftest.py") || part.starts_with("test_"))
}

fn qualified_name(test: &Test, text: &str) -> String {
    test.classes.iter().map(String::as_str).chain([&text[test.name.clone()]]).collect::<Vec<_>>().join(".")
}

/// One outcome for all the cases of a test, which changes if that of any case does.
fn outcome(cases: &[(String, String)]) -> Outcome {
    let has = |wanted: &str| cases.iter().any(|(kind, _)| kind == wanted);
    let causes = || {
        let each = cases.iter().map(|(kind, cause)| if kind == "passed" { "nothing" } else { cause });
        each.collect::<Vec<_>>().join(", ")
    };
    if cases.is_empty() {
        Outcome::Broken("is not collected by pytest".to_owned())
    } else if has("failed") {
        Outcome::Failed(causes())
    } else if has("expected") || has("skipped") && has("passed") {
        Outcome::Expected(causes())
    } else if has("skipped") {
        Outcome::Skipped
    } else {
        Outcome::Passed
    }
}

/// Reads a value as the plugin tags it.
fn literal(value: &Value) -> Option<Literal> {
    let (tag, inner) = match value {
        Value::Null => return Some(Literal::Null),
        Value::Bool(value) => return Some(Literal::Bool(*value)),
        Value::String(text) => return Some(Literal::Text(text.clone())),
        _ => value.as_object()?.iter().next()?,
    };
    let items = || inner.as_array()?.iter().map(literal).collect::<Option<Vec<_>>>();
    Some(match tag.as_str() {
        "int" => Literal::Int(inner.as_str()?.parse().ok()?),
        "float" => Literal::Float(inner.as_str()?.parse().ok()?),
        "bytes" => Literal::Bytes(Vec::deserialize(inner).ok()?),
        "list" => Literal::List(items()?),
        "tuple" => Literal::Tuple(items()?),
        "set" => Literal::Set(items()?),
        "dict" => Literal::Map(items()?.as_chunks().0.iter().cloned().map(|[key, value]| (key, value)).collect()),
        _ => {
            let field = |field: &Value| Some((field[0].as_str().map(str::to_owned), literal(&field[1])?));
            Literal::Record(inner.as_array()?.iter().map(field).collect::<Option<_>>()?)
        }
    })
}
