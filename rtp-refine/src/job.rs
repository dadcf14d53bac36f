//! The state of one file while it is refined, and the steps that all modes take with it.

use std::collections::{BTreeMap, HashSet};

use crate::checker::Checker;
use crate::language::{Language, Outcome, Test, Variable};
use crate::source::{Edit, Parsed, splice};
use crate::traces::Traces;
use crate::version::Version;
use crate::words::{is_generated_test, one_line};
use crate::{Options, Result};

/// What was done to one test.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub notes: Vec<String>,
    pub refusals: usize,
    /// Its new name, which the text only gets at the end.
    pub name: Option<String>,
}

impl Log {
    pub fn note(&mut self, note: impl AsRef<str>) {
        self.notes.push(one_line(note.as_ref(), 300));
    }

    pub fn refuse(&mut self, note: impl AsRef<str>) {
        self.refusals += 1;
        self.note(note);
    }
}

/// Edits that are made together or not at all, and what to call them.
pub(crate) struct Change {
    pub what: String,
    pub edits: Vec<Edit>,
}

pub(crate) struct Job<'a> {
    pub language: &'static dyn Language,
    pub options: &'a Options,
    pub traces: Traces<'a>,
    pub original: Parsed,
    /// Tests have their old names here, and are in the same order.
    pub current: Parsed,
    pub checker: Checker,
    pub logs: Vec<Log>,
}

impl Job<'_> {
    pub fn test(&self, test: usize) -> &Test {
        &self.current.file.tests[test]
    }

    pub fn has_numbered_name(&self, test: usize) -> bool {
        is_generated_test(self.original.name(test))
    }

    /// EvoSuite can give tests descriptive names, and then shows by a variable such as `Owner owner0`.
    pub fn is_generated(&self, test: usize) -> bool {
        let is_first_of_type = |variable: &Variable| {
            let stem = variable.uses.first().and_then(|name| self.original.at(name).strip_suffix('0'));
            stem.zip(variable.type_name.as_ref()).is_some_and(|(stem, class)| stem.eq_ignore_ascii_case(class))
        };
        self.has_numbered_name(test) || self.original.file.tests[test].variables.iter().any(is_first_of_type)
    }

    /// Whether a change of its data can be checked. One that fails or is skipped shows too little.
    pub fn has_checkable_data(&self, test: usize) -> bool {
        matches!(self.checker.baselines[test].alone.outcome, Outcome::Passed | Outcome::Expected(_))
    }

    /// Gives tests other code. Code that does not parse as one test is refused alone.
    pub fn replace(&mut self, codes: &[(usize, String)]) {
        let all: Vec<(usize, &str)> = codes.iter().map(|(test, code)| (*test, code.as_str())).collect();
        if let Ok(parsed) = self.current.with(self.language, &all) {
            self.current = parsed;
            return;
        }
        for one in all {
            match self.current.with(self.language, &[one]) {
                Ok(parsed) => self.current = parsed,
                Err(reason) => self.logs[one.0].refuse(format!("undid the edits above: it {reason}")),
            }
        }
    }

    /// Puts tests back as they were.
    pub fn reset(&mut self, tests: &[usize]) {
        tests.iter().for_each(|test| self.logs[*test] = Log::default());
        let codes: Vec<_> = tests.iter().map(|&test| (test, self.original.code(test).to_owned())).collect();
        self.replace(&codes);
    }

    /// Makes each test's changes: all at once if that holds, and else one by one.
    pub fn change(&mut self, mut wanted: Vec<(usize, Vec<Change>)>) -> Result<()> {
        wanted.retain(|(_, changes)| !changes.is_empty());
        let version = |test, edits| vec![Version::new(&self.current, test, edits, &[])];
        let all = |changes: &[Change]| changes.iter().flat_map(|change| change.edits.clone()).collect();
        let groups: Vec<_> = wanted.iter().map(|(test, changes)| version(*test, all(changes))).collect();
        let (mut codes, mut refused) = (BTreeMap::new(), Vec::new());
        for ((test, changes), verdict) in wanted.iter().zip(self.checker.attempt(&groups)?) {
            match verdict.accepted {
                Some((_, derived)) => drop(codes.insert(*test, derived.code)),
                None => refused.push((*test, changes)),
            }
        }

        let mut made: Vec<Vec<Edit>> = vec![Vec::new(); self.logs.len()];
        for step in 0..refused.iter().map(|(_, changes)| changes.len()).max().unwrap_or(0) {
            let next: Vec<_> = refused.iter().filter_map(|(test, changes)| Some((*test, changes.get(step)?))).collect();
            let groups: Vec<_> =
                next.iter().map(|(test, change)| version(*test, [&made[*test][..], &change.edits].concat())).collect();
            for ((test, change), verdict) in next.into_iter().zip(self.checker.attempt(&groups)?) {
                if let Some((_, derived)) = verdict.accepted {
                    made[test].extend_from_slice(&change.edits);
                    codes.insert(test, derived.code);
                }
                for reason in verdict.refusals.values() {
                    self.logs[test].refuse(format!("refused {}: it {reason}", change.what));
                }
            }
        }
        self.replace(&Vec::from_iter(codes));
        Ok(())
    }

    /// The names that a test cannot be given.
    pub fn test_names(&self) -> HashSet<String> {
        let old = (0..self.logs.len()).map(|test| self.original.name(test).to_owned());
        let new = self.logs.iter().filter_map(|log| log.name.clone());
        old.chain(new).chain(self.original.file.reserved.iter().cloned()).collect()
    }

    /// The file with the first `edited` tests as they are now, under their new names, and the rest as they were.
    pub fn assemble(&self, edited: usize) -> Result<Parsed, String> {
        let named = |test: usize| {
            let Test { span, name, .. } = self.test(test);
            let rename = self.logs[test].name.iter().map(|new| (name.clone(), new.clone()));
            splice(&self.current.text, span, &rename.collect::<Vec<_>>())
        };
        let codes: Vec<String> = (0..edited).map(named).collect();
        self.original.with(self.language, &codes.iter().map(String::as_str).enumerate().collect::<Vec<_>>())
    }
}
