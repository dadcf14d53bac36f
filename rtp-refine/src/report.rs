//! The result for one file, and the figures that stand in for a user study.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use crate::Result;
use crate::job::Job;
use crate::literal::Literal;
use crate::source::{Parsed, Source};
use crate::traces::Traces;
use crate::words::{count, is_generated_test, is_noise, is_numbered, one_line};

const JSON_VERSION: u32 = 1;

/// A refined file, which has not been written.
#[derive(Clone, Debug)]
pub struct Refinement {
    source: Source,
    text: String,
    tests: Vec<TestReport>,
    figures: Figures,
}

#[derive(Clone, Debug, Serialize)]
struct TestReport {
    before: String,
    after: String,
    notes: Vec<String>,
}

impl Refinement {
    pub(crate) fn new(source: Source, job: &Job<'_>, result: Parsed, figures: Figures) -> Self {
        let report = |(test, log): (usize, &crate::job::Log)| TestReport {
            before: job.original.name(test).to_owned(),
            after: result.name(test).to_owned(),
            notes: log.notes.clone(),
        };
        Self { source, tests: job.logs.iter().enumerate().map(report).collect(), text: result.text, figures }
    }

    /// The file, relative to the project's root.
    pub fn path(&self) -> &str {
        &self.source.path
    }

    /// The new text, with the file's own byte order mark and line ends.
    pub fn text(&self) -> String {
        self.source.store(&self.text)
    }

    /// Whether the guards ran. If not, nothing shows that the tests still compile or pass.
    pub fn is_verified(&self) -> bool {
        self.figures.unverified == 0
    }

    /// A patch for `git apply`. Lines before it say where each value came from, and why an edit was refused.
    pub fn diff(&self) -> String {
        let mut notes = Vec::new();
        if !self.is_verified() {
            notes.push(format!("{}: unverified, since its tests were not run", one_line(self.path(), usize::MAX)));
        }
        for TestReport { before, after, notes: own } in &self.tests {
            if before != after || !own.is_empty() {
                notes.push(if before == after { before.clone() } else { format!("{before} -> {after}") });
                notes.extend(own.iter().map(|note| format!("  {note}")));
            }
        }
        notes.iter().map(|note| format!("# {note}\n")).chain([self.source.diff(&self.text)]).collect()
    }

    /// One line on what changed.
    pub fn summary(&self) -> String {
        let Figures { tests, refined, fallbacks, .. } = self.figures;
        format!("{}: refined {refined} of {}, {fallbacks} fell back", self.path(), count(tests, "test", "tests"))
    }

    /// Replaces the file by rename. It is an error if the file has changed since it was read.
    pub fn write(&self) -> Result<()> {
        self.source.write(&self.text)
    }

    /// Writes each file once, however often it was refined.
    pub fn write_all(files: &[Self]) -> Result<()> {
        let mut written = BTreeSet::new();
        files.iter().filter(|file| written.insert(file.path())).try_for_each(Self::write)
    }
}

/// A count in the tests as they were, and as they are.
#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Pair {
    before: usize,
    after: usize,
}

impl From<[usize; 2]> for Pair {
    fn from([before, after]: [usize; 2]) -> Self {
        Self { before, after }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Figures {
    tests: usize,
    /// Those that were run and ended as before, which no file leaves the guards without. A flaky one does not count.
    kept: usize,
    unverified: usize,
    refined: usize,
    /// Those whose every edit was refused.
    fallbacks: usize,
    /// Those that were refined, and had an edit refused.
    partial: usize,
    branches: Option<Pair>,
    mutants: Option<Pair>,
    strings: Pair,
    noise: Pair,
    held_out: Option<Pair>,
    numbered: Pair,
}

impl Figures {
    /// `survivors` are, for each test, the mutants that it no longer kills.
    pub fn measure(
        job: &mut Job<'_>,
        result: &Parsed,
        survivors: &[BTreeSet<usize>],
        held_out: Option<&Traces<'_>>,
    ) -> Result<Self> {
        let (tests, is_verified) = (job.logs.len(), job.checker.is_verified());

        let branches = job.checker.branches(&job.current)?;
        let baselines = &job.checker.baselines;
        let killed: BTreeSet<_> = baselines.iter().flat_map(|baseline| &baseline.killed).collect();
        let kept: BTreeSet<_> =
            baselines.iter().zip(survivors).flat_map(|(it, lost)| it.killed.difference(lost)).collect();

        let is_refined =
            |test: usize| job.current.code(test) != job.original.code(test) || job.logs[test].name.is_some();
        let refused = |refined: bool| {
            (0..tests).filter(|&test| job.logs[test].refusals > 0 && is_refined(test) == refined).count()
        };
        let versions = [&job.original, result];
        let strings = |is_counted: &dyn Fn(&str) -> bool| {
            Pair::from(versions.map(|parsed| strings(parsed).filter(|text| is_counted(text)).count()))
        };
        Ok(Self {
            tests,
            kept: baselines.iter().filter(|baseline| baseline.in_file.is_some()).count(),
            unverified: if is_verified { 0 } else { tests },
            refined: (0..tests).filter(|test| is_refined(*test)).count(),
            fallbacks: refused(false),
            partial: refused(true),
            branches: is_verified.then(|| branches.into()),
            mutants: job.checker.mutants.as_ref().map(|_| [killed.len(), kept.len()].into()),
            strings: strings(&|_| true),
            noise: strings(&|text| is_noise(text) && !job.traces.has(text)),
            held_out: held_out.map(|traces| strings(&|text| traces.has(text))),
            numbered: versions.map(|parsed| numbered(job, parsed)).into(),
        })
    }

    fn total(files: &[Refinement]) -> Self {
        let sum = |of: fn(&Self) -> usize| files.iter().map(|file| of(&file.figures)).sum();
        let pairs = |of: fn(&Self) -> Option<Pair>| {
            let add = |all: Pair, one: Pair| Pair { before: all.before + one.before, after: all.after + one.after };
            files.iter().filter_map(|file| of(&file.figures)).reduce(add)
        };
        Self {
            tests: sum(|it| it.tests),
            kept: sum(|it| it.kept),
            unverified: sum(|it| it.unverified),
            refined: sum(|it| it.refined),
            fallbacks: sum(|it| it.fallbacks),
            partial: sum(|it| it.partial),
            branches: pairs(|it| it.branches),
            mutants: pairs(|it| it.mutants),
            strings: pairs(|it| Some(it.strings)).unwrap_or_default(),
            noise: pairs(|it| Some(it.noise)).unwrap_or_default(),
            held_out: pairs(|it| it.held_out),
            numbered: pairs(|it| Some(it.numbered)).unwrap_or_default(),
        }
    }
}

/// The strings that are written as arguments or given to variables, but for empty ones.
fn strings(parsed: &Parsed) -> impl Iterator<Item = &str> {
    let values = parsed.file.tests.iter().flat_map(|test| {
        let in_place = test.inputs.iter().filter(|input| input.variable.is_none()).map(|input| &input.value);
        in_place.chain(test.variables.iter().filter_map(|variable| Some(&variable.constant.as_ref()?.value)))
    });
    values
        .filter_map(|value| if let Literal::Text(text) = value { Some(text.as_str()) } else { None })
        .filter(|text| !text.is_empty())
}

fn numbered(job: &Job<'_>, parsed: &Parsed) -> usize {
    let in_test = |(index, test): (usize, &crate::language::Test)| {
        let variables = test.variables.iter().filter_map(|variable| variable.uses.first());
        let variables = variables.filter(|span| is_numbered(parsed.at(span), job.is_generated(index)));
        variables.count() + usize::from(is_generated_test(parsed.name(index)))
    };
    parsed.file.aliases.len() + parsed.file.tests.iter().enumerate().map(in_test).sum::<usize>()
}

/// The figures of these files together, as a table for people. They are proxies of readability.
pub fn report(files: &[Refinement]) -> String {
    let all = Figures::total(files);
    let share =
        |part: usize| format!("{part} of {} ({:.1}%)", all.tests, 100.0 * part as f64 / all.tests.max(1) as f64);
    let kept = |pair: Pair| format!("{} of {}", pair.after, pair.before);
    let change = |pair: Pair| format!("{} -> {}", pair.before, pair.after);
    let rows = [
        ("tests with the same outcome", Some(share(all.kept))),
        ("unverified", Some(share(all.unverified)).filter(|_| all.unverified > 0)),
        ("refined", Some(share(all.refined))),
        ("  with an edit refused", Some(share(all.partial))),
        ("fell back", Some(share(all.fallbacks))),
        ("branches kept", all.branches.map(kept)),
        ("killed mutants kept", all.mutants.map(kept)),
        ("strings", Some(change(all.strings))),
        ("  that are noise", Some(change(all.noise))),
        ("  in the held-out recording", all.held_out.map(change)),
        ("numbered names", Some(change(all.numbered))),
    ];
    rows.into_iter().filter_map(|(label, value)| Some(format!("{label:<29}{}\n", value?))).collect()
}

/// Everything about these files, as JSON that carries a version and only gains fields.
pub fn to_json(files: &[Refinement]) -> String {
    let file = |file: &Refinement| {
        json!({
            "path": file.path(),
            "verified": file.is_verified(),
            "diff": file.source.diff(&file.text),
            "tests": file.tests,
            "figures": file.figures,
        })
    };
    let all = json!({ "version": JSON_VERSION, "files": files.iter().map(file).collect::<Vec<_>>(), "figures": Figures::total(files) });
    format!("{all:#}\n")
}
