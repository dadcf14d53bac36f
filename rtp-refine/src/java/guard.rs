//! Runs trials of a JUnit file: each becomes one more method of the class, so that a batch is compiled once.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rtp_core::Cancel;
use rtp_mutate::Mutant;

use super::file::Head;
use super::junit::{self, Junit, Ran};
use super::mutants::{Replacement, Sources};
use crate::language::{Branch, Guard, Language, MutantSite, Observation, Outcome, Setup, Test, TestFile, Trial};
use crate::literal::Literal;
use crate::source::Parsed;
use crate::{Error, Result};

pub(super) struct JunitGuard {
    language: &'static dyn Language,
    junit: Junit,
    original: Parsed,
    package: String,
    file_name: String,
    /// The name and text of the base class that EvoSuite writes beside a file, which a build may not have compiled.
    scaffolding: Option<(String, String)>,
    test_timeout: Duration,
    /// The longest that a test took with no mutant, the loading of JUnit included.
    slowest: Duration,
    cancel: Cancel,
    root: PathBuf,
    /// The branches that tests have run in each top-level class.
    classes: BTreeMap<String, BTreeSet<Branch>>,
    /// The classes that have no mutants, each with the reason.
    unmutated: BTreeMap<String, &'static str>,
    mutants: Vec<Mutant>,
}

/// A trial as a method with a name of its own.
struct Method {
    trial: usize,
    test: usize,
    name: String,
    code: String,
}

impl JunitGuard {
    pub fn new(language: &'static dyn Language, setup: &Setup<'_>, classpath: &str) -> Result<Self> {
        let refuse = |reason: String| Error::Control { path: setup.path.to_owned(), reason };
        let Head { package, jupiter, .. } = Head::of(setup.text);
        let how = junit::Setup { classpath, package: &package, jupiter, wrap: &setup.options.wrap };
        let junit = Junit::new(setup.root, &how)?.map_err(refuse)?;
        let file_name = setup.path.rsplit('/').next().unwrap_or(setup.path).to_owned();
        let scaffolding = file_name.replace(".java", "_scaffolding.java");
        let bytes = std::fs::read(setup.root.join(setup.path).with_file_name(&scaffolding)).ok();
        let mut guard = Self {
            language,
            junit,
            original: Parsed { text: setup.text.to_owned(), file: setup.file.clone() },
            package,
            file_name,
            scaffolding: bytes.and_then(|bytes| rtp_core::decode(&bytes)).map(|text| (scaffolding, text)),
            test_timeout: setup.options.patience,
            slowest: Duration::ZERO,
            cancel: setup.options.cancel.clone(),
            root: setup.root.to_owned(),
            classes: BTreeMap::new(),
            unmutated: BTreeMap::new(),
            mutants: Vec::new(),
        };

        if let Some((line, message)) = guard.compile(setup.text, None)?.first() {
            let place = if *line == 0 { String::new() } else { format!(" line {line}") };
            return Err(refuse(format!("it does not compile on this classpath:{place} {message}")));
        }
        // If JaCoCo sees nothing, no edit could lose a branch, and the check would be empty.
        let mut problem = None;
        for test in &setup.file.tests {
            let observation = guard.observe(test, &setup.text[test.name.clone()], false)?;
            if !observation.branches.is_empty() {
                return Ok(guard);
            } else if let Outcome::Broken(reason) = observation.outcome {
                problem.get_or_insert(format!("a test {reason}"));
            }
        }
        Err(refuse(problem.unwrap_or_else(|| NO_BRANCHES.to_owned())))
    }

    /// The errors, each with its line or 0. The classes of a `replacement` hide those on the classpath.
    fn compile(&mut self, text: &str, replacement: Option<&Replacement>) -> Result<Vec<(usize, String)>> {
        let mut files = vec![(self.file_name.as_str(), text)];
        files.extend(self.scaffolding.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        files.extend(replacement.map(|file| (file.name.as_str(), file.text.as_str())));
        let errors = self.junit.compile(&files, &|| self.cancel.is_cancelled())?;
        let one_line =
            |(line, message): (usize, String)| (line, message.split_whitespace().collect::<Vec<_>>().join(" "));
        Ok(errors.unwrap_or_else(|fate| vec![(0, format!("compiling {fate}"))]).into_iter().map(one_line).collect())
    }

    fn compiles_with(&mut self, replacement: &Replacement) -> Result<bool> {
        let text = self.original.text.clone();
        Ok(self.compile(&text, Some(replacement))?.is_empty())
    }

    fn observe(&mut self, test: &Test, method: &str, is_mutated: bool) -> Result<Observation> {
        let dot = if self.package.is_empty() { "" } else { "." };
        let class = format!("{}{dot}{}", self.package, test.classes.join("$"));
        // Many mutants make a loop endless, and the full time-out for each would add up to hours.
        let for_mutant = Duration::from_secs(1) + 3 * self.slowest;
        let patience = if is_mutated { for_mutant.min(self.test_timeout) } else { self.test_timeout };
        let started = Instant::now();
        let ran = self.junit.run(&class, method, patience, &|| self.cancel.is_cancelled())?;
        if !is_mutated && let Ok(ran) = &ran {
            self.slowest = self.slowest.max(started.elapsed());
            for (class, probes) in &ran.probes {
                let top_level = class.split_once('$').map_or(class.as_str(), |(outer, _)| outer);
                self.classes
                    .entry(top_level.to_owned())
                    .or_default()
                    .extend(probes.iter().map(|probe| branch(class, *probe)));
            }
        }
        Ok(match ran {
            Ok(Ran { unstarted: Some(error), .. }) => broken(format!("cannot be started: {error}")),
            Ok(ran) => observation(ran),
            Err(fate) => broken(fate),
        })
    }

    /// The trial under another name, or why it cannot be run.
    fn method(&self, index: usize, trial: &Trial) -> Result<Method, String> {
        let edited = self.original.with(self.language, &[(trial.test, &trial.code)])?;
        let Test { span, name: old, .. } = &edited.file.tests[trial.test];
        let name = format!("{}_rtp{index}", edited.at(old));
        let code = [&edited.text[span.start..old.start], &name, &edited.text[old.end..span.end]].concat();
        Ok(Method { trial: index, test: trial.test, name, code })
    }

    /// The original file with each method after its test, and the lines of each. They are in the order of the tests.
    fn assemble(&self, methods: &[Method]) -> (String, Vec<RangeInclusive<usize>>) {
        let (mut text, mut lines, mut done, mut line) = (String::new(), Vec::new(), 0, 1);
        for method in methods {
            let end = self.original.file.tests[method.test].span.end;
            let before = &self.original.text[done..end];
            let first = line + before.matches('\n').count() + 1;
            let last = first + method.code.matches('\n').count();
            text.extend([before, "\n", &method.code, "\n"]);
            lines.push(first..=last);
            (done, line) = (end, last + 1);
        }
        (text + &self.original.text[done..], lines)
    }

    fn try_together(
        &mut self,
        mut methods: Vec<Method>,
        mutant: Option<&Replacement>,
        observed: &mut [Observation],
    ) -> Result<()> {
        while !methods.is_empty() {
            let (text, lines) = self.assemble(&methods);
            let errors = self.compile(&text, mutant)?;
            let Some((_, first)) = errors.first() else { break };
            let (before, mut lines) = (methods.len(), lines.iter());
            methods.retain(|method| {
                let own = lines.next().and_then(|own| errors.iter().find(|(line, _)| own.contains(line)));
                let error = own.map(|(_, message)| message).or((before == 1).then_some(first));
                error.map(|message| observed[method.trial] = broken(format!("does not compile: {message}"))).is_none()
            });
            if methods.len() == before {
                // The errors point at none of them, so halving finds the one to blame.
                self.try_together(methods.split_off(before / 2), mutant, observed)?;
            }
        }
        for method in &methods {
            let test = self.original.file.tests[method.test].clone();
            observed[method.trial] = self.observe(&test, &method.name, mutant.is_some())?;
            if mutant.is_some() && matches!(observed[method.trial].outcome, Outcome::Broken(_)) {
                // The JVM may be gone. Compiling starts another, so the next test gets no extra time for that.
                self.compile(&self.assemble(&methods).0, mutant)?;
            }
        }
        Ok(())
    }
}

const NO_BRANCHES: &str = "JaCoCo sees its tests run none of the project's code. Put the project's classes on the \
    classpath as a folder, use a JaCoCo as new as the JDK, and turn off EvoSuite's `separateClassLoader`";

impl Guard for JunitGuard {
    fn run(&mut self, trials: &[Trial], mutant: Option<usize>) -> Result<Vec<Observation>> {
        let mutant = mutant.map(|index| Replacement::with(&self.mutants[index]));
        let mut observed = vec![Observation::default(); trials.len()];
        let mut methods = Vec::new();
        for (index, trial) in trials.iter().enumerate() {
            match self.method(index, trial) {
                Ok(method) => methods.push(method),
                Err(reason) => observed[index] = broken(reason),
            }
        }
        methods.sort_by_key(|method| method.test);
        self.try_together(methods, mutant.as_ref(), &mut observed)?;
        Ok(observed)
    }

    fn run_file(&mut self, text: &str, file: &TestFile) -> Result<Vec<Outcome>> {
        if let Some((_, message)) = self.compile(text, None)?.first() {
            return Ok(vec![Outcome::Broken(format!("does not compile: {message}")); file.tests.len()]);
        }
        file.tests.iter().map(|test| Ok(self.observe(test, &text[test.name.clone()], false)?.outcome)).collect()
    }

    /// JaCoCo's probes have no lines, so a test faces every mutant of a file that it runs any of.
    fn mutants(&mut self, branches: &BTreeSet<Branch>) -> Result<Vec<MutantSite>> {
        let (sources, mut sites) = (Sources::of(&self.root)?, Vec::new());
        let mut classes = self.classes.clone();
        classes.retain(|_, in_class| !in_class.is_disjoint(branches));
        for (class, in_class) in classes {
            let files = sources.of_class(&class);
            if files.is_empty() {
                self.unmutated.insert(class.clone(), "has no source file in the project");
            }
            for file in files.iter().filter(|file| !file.is_test_code) {
                let Some(mutants) = file.mutants() else {
                    self.unmutated.insert(class.clone(), "is Java, which this build cannot mutate");
                    continue;
                };
                if !self.compiles_with(&Replacement::new(&file.path, file.text.clone()))? {
                    self.unmutated.insert(class.clone(), "does not compile on this classpath");
                    continue;
                }
                for mutant in mutants {
                    if self.compiles_with(&Replacement::with(&mutant))? {
                        sites.push(MutantSite::new(&mutant, in_class.clone()));
                        self.mutants.push(mutant);
                    }
                }
            }
        }
        Ok(sites)
    }

    fn unmutated(&self, branches: &BTreeSet<Branch>) -> Option<String> {
        let (class, reason) = self.unmutated.iter().find(|(class, _)| !self.classes[*class].is_disjoint(branches))?;
        Some(format!("{class} {reason}"))
    }
}

fn broken(reason: String) -> Observation {
    Observation { outcome: Outcome::Broken(reason), ..Observation::default() }
}

fn branch(class: &str, probe: u32) -> Branch {
    xxhash_rust::xxh3::xxh3_64_with_seed(class.as_bytes(), probe.into())
}

fn observation(ran: Ran) -> Observation {
    let probes = ran.probes.iter().flat_map(|(class, probes)| probes.iter().map(move |probe| (class, *probe)));
    let seen = |(number, kind, text): (usize, String, String)| {
        let value = match kind.as_str() {
            "text" => Some(Literal::Text(text)),
            "int" => text.parse().ok().map(Literal::Int),
            "float" => text.parse().ok().filter(|number: &f64| number.is_finite()).map(Literal::Float),
            "bool" => text.parse().ok().map(Literal::Bool),
            _ => None,
        };
        (number, value)
    };
    Observation {
        outcome: match ran.outcome.as_str() {
            "passed" => Outcome::Passed,
            "skipped" => Outcome::Skipped,
            error => Outcome::Failed(error.rsplit('.').next().unwrap_or(error).to_owned()),
        },
        branches: probes.map(|(class, probe)| branch(class, probe)).collect(),
        limits: ran.numbers.iter().filter_map(|number| number.parse().ok()).collect(),
        seen: ran.seen.into_iter().map(seen).collect(),
        reached: 0,
    }
}
