//! `cargo test`. A run with no limit is one call that is only read. A part of the suite takes a call for each target,
//! since the binaries of one call all get the same filters.

use std::collections::{HashMap, HashSet};
use std::process::ExitStatus;

use indexmap::{IndexMap, IndexSet};
use rtp_core::TestId;
use rtp_run::Result;
use rtp_run::toolchain::{Exit, Job, Listing, Neighbours, Tool, find_program};

use super::arguments::Kind;
use super::calls::{Call, Calls, Purpose};
use super::cargo::Cargo;
use super::doctests;
use super::names::Names;
use super::output::Binary;
use crate::running::in_short_lines;
use crate::rust::NAME;

pub(super) struct CargoTest {
    cargo: Cargo,
    is_quiet: bool,
}

/// The name and the id of each test, by the words that select its binary. A binary without a harness has no names.
type Listed = IndexMap<Vec<String>, Vec<(Option<String>, String)>>;

impl CargoTest {
    pub fn new(mut cargo: Cargo) -> Self {
        let is_quiet = cargo.arguments.remove(|it| {
            matches!(it.name.as_str(), "-q" | "--quiet") || (it.name == "--format" && it.value == "terse")
        });
        Self { cargo, is_quiet }
    }

    /// Whether it runs tests, and prints them in the form that rtp reads.
    fn is_readable(&self) -> bool {
        let arguments = &self.cargo.arguments;
        !arguments.has(&["--message-format", "--no-run", "--list", "--help", "-h", "--unit-graph"])
            && arguments.values(&["--format"]).all(|format| format == "pretty")
    }

    fn calls(&self, is_lead: bool, job: &Job<'_>) -> Calls<'_> {
        let names = Names::new(&self.cargo.setup, &job.snapshot());
        let (unwanted, doctests) = Default::default();
        Calls { cargo: &self.cargo, names, is_lead, is_quiet: self.is_quiet, unwanted, doctests }
    }

    /// Returns how it ended, and whether it has been through all its tests.
    fn run_with_limits(&self, job: &mut Job<'_>) -> Result<(Exit, bool)> {
        let (mut calls, arguments) = (self.calls(false, job), &self.cargo.arguments);
        let mut listed = Listed::new();
        if !arguments.has(&["--doc"]) {
            let targets = self.own_targets().into_iter().chain(["--no-run".to_owned()]).collect();
            let build = calls.call(&Call { targets: Some(targets), ..Call::default() }, Purpose::Look, job)?;
            if !build.exit.is_success() {
                return Ok((build.exit, false));
            }
            let Some(all) = self.list_all(&build.waiting, &calls, job)? else {
                job.left_out(&format!(
                    "rtp cannot tell the targets of `{}` apart, so it ran whole",
                    self.command_line()
                ));
                return calls.run(&Call::default(), job);
            };
            listed = all;
        }
        if arguments.takes_doctests() && calls.names.packages().any(|it| it.has_doctests && self.cargo.takes(it)) {
            let list = calls.call(&listing(vec!["--doc".to_owned()]), Purpose::Look, job)?;
            if !list.exit.is_success() {
                return Ok((list.exit, false));
            }
            let names = list.sections.iter().flat_map(|section| &section.listed).map(String::as_str);
            calls.doctests = doctests::ids(names, &self.cargo, &job.snapshot());
        }

        let ids = listed.values().flatten().map(|(_, id)| id).chain(calls.doctests.values());
        let choice = job.choose(&Vec::from_iter(ids.cloned()), Listing::Exact)?;
        if choice.skipped.is_empty() {
            return calls.run(&Call::default(), job);
        }
        let mut parts = self.parts(&listed, &choice.order, job);
        parts.extend(self.doctest_parts(&calls.doctests, &choice.skipped));
        calls.unwanted = choice.skipped;

        let (mut exit, mut is_through) = (Exit { status: Some(ExitStatus::default()), ..Exit::default() }, true);
        for part in parts {
            if job.should_stop() || !(exit.is_success() || calls.goes_past_failures(job)) {
                return Ok((exit, false));
            }
            let (own_exit, is_whole) = calls.run(&part, job)?;
            // A test that has crashed or hung is still running for the engine, which starts the rest anew.
            if own_exit.status.is_none() || !(is_whole || own_exit.is_success()) {
                return Ok((own_exit, false));
            }
            is_through &= is_whole;
            if exit.is_success() {
                exit = own_exit;
            }
        }
        Ok((exit, is_through))
    }

    fn own_targets(&self) -> Vec<String> {
        let targets = self.cargo.arguments.cargo.iter().filter(|argument| argument.kind == Kind::Target);
        targets.flat_map(|argument| argument.words.clone()).collect()
    }

    /// The tests of all that were `built`. `None` if some cannot be run without others that must not run, or not twice.
    fn list_all(&self, built: &[Binary], calls: &Calls<'_>, job: &mut Job<'_>) -> Result<Option<Listed>> {
        let Some(targets) = built.iter().map(|it| it.target.as_ref()).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let can_be_selected = targets.iter().all(|target| {
            let taken = self.cargo.targets_of(&target.selection(), &calls.names.modules.packages);
            taken.len() <= 1 || taken.iter().all(|other| other.has_harness && targets.contains(other))
        });
        let (with_harness, without): (Vec<_>, Vec<_>) = targets.into_iter().partition(|target| target.has_harness);
        if can_be_selected {
            let listed = list(with_harness.iter().map(|target| target.selection()).collect(), calls, job)?;
            let mains =
                without.iter().map(|target| (target.selection(), vec![(None, format!("{}::main", target.root))]));
            return Ok(listed.map(|listed| listed.into_iter().chain(mains).collect()));
        }
        // `--lib` also takes a library with `test = false`, so all the binaries run in one call.
        let all = Some(self.own_targets()).filter(|own| !own.is_empty()).unwrap_or_else(|| vec!["--tests".to_owned()]);
        let listed = if without.is_empty() { list(IndexSet::from([all.clone()]), calls, job)? } else { None };
        Ok(listed.map(|listed| Listed::from([(all, listed.into_values().flatten().collect())])))
    }

    /// The calls that run the `chosen` tests, which are best first.
    fn parts(&self, listed: &Listed, chosen: &[String], job: &Job<'_>) -> Vec<Call> {
        let places: HashMap<&String, usize> = chosen.iter().zip(0..).collect();
        let best =
            |tests: &[(Option<String>, String)]| tests.iter().filter_map(|(_, id)| places.get(id).copied()).min();
        let mut selections = Vec::from_iter(listed.iter().filter(|(_, tests)| best(tests).is_some()));
        selections.sort_by_cached_key(|(_, tests)| best(tests));

        let (mut parts, mut whole) = (Vec::new(), Vec::new());
        for (selection, tests) in selections {
            let names = || tests.iter().filter_map(|(name, id)| Some((name.as_deref()?, places.contains_key(id))));
            let kept = IndexSet::<&str>::from_iter(names().filter(|(_, is_kept)| *is_kept).map(|(name, _)| name));
            let others = Vec::from_iter(names().map(|(name, _)| name).filter(|name| !kept.contains(name)));
            let call = |words: Option<Vec<&str>>| {
                let filters = words.map(|words| ["--exact"].into_iter().chain(words).map(str::to_owned).collect());
                Call { targets: Some(selection.clone()), filters, ..Call::default() }
            };
            // `--exact` would change what the user's own filters mean. The list has already applied them.
            let can_skip = !self.cargo.arguments.has_kind(Kind::Filter) && in_short_lines(&others).len() == 1;
            if others.is_empty() && job.failures_left().is_none() {
                whole.extend(selection.clone());
            } else if others.is_empty() {
                parts.push(call(None));
            } else if can_skip && others.len() < kept.len() {
                parts.push(call(Some(others.iter().flat_map(|name| ["--skip", name]).collect())));
            } else {
                parts.extend(in_short_lines(&Vec::from_iter(kept)).into_iter().map(|names| call(Some(names.to_vec()))));
            }
        }
        // Where their order matters little, one call serves all the binaries that run whole.
        if !whole.is_empty() {
            parts.push(Call { targets: Some(whole), ..Call::default() });
        }
        parts
    }

    fn doctest_parts(&self, all: &IndexMap<String, String>, skipped: &HashSet<String>) -> Vec<Call> {
        let chosen = Vec::from_iter(all.iter().filter(|(_, id)| !skipped.contains(*id)).map(|(name, _)| name));
        let whole = Call { targets: Some(vec!["--doc".to_owned()]), ..Call::default() };
        if chosen.is_empty() {
            return Vec::new();
        }
        // A word of ours could take an example that the user's filters leave out.
        if chosen.len() == all.len() || self.cargo.arguments.has_kind(Kind::Filter) {
            return vec![whole];
        }
        let words = IndexSet::<String>::from_iter(chosen.iter().map(|name| doctests::filter_for(name, all).to_owned()));
        let call = |words: &[String]| Call { further: words.to_vec(), ..whole.clone() };
        in_short_lines(&Vec::from_iter(words)).into_iter().map(call).collect()
    }
}

/// The listed cases of the test functions of a lead. In a retry also those that libtest starts before one in its file.
fn in_lead(listed: &Listed, functions: &[String], is_retry: bool) -> Vec<String> {
    let functions: HashSet<&str> = functions.iter().map(String::as_str).collect();
    let (mut chosen, mut files) = (Vec::new(), HashSet::new());
    for (_, id) in listed.values().flatten().rev() {
        let test = TestId::new(id);
        if functions.contains(test.without_case().as_str()) || (is_retry && files.contains(test.path())) {
            files.insert(test.path());
            chosen.push(id.clone());
        }
    }
    chosen
}

fn listing(targets: Vec<String>) -> Call {
    Call { targets: Some(targets), further: vec!["--list".to_owned()], ..Call::default() }
}

/// Builds these selections, and lists the tests in them that the user's filters take. `None` if that fails.
fn list(selections: IndexSet<Vec<String>>, calls: &Calls<'_>, job: &mut Job<'_>) -> Result<Option<Listed>> {
    let (mut listed, snapshot) = (Listed::new(), job.snapshot());
    if selections.is_empty() {
        return Ok(Some(listed));
    }
    let called = calls.call(&listing(selections.into_iter().flatten().collect()), Purpose::Look, job)?;
    for (section, target) in called.sections.iter().filter_map(|section| Some((section, section.target()?))) {
        let tests = section.listed.iter().map(|name| (Some(name.clone()), calls.names.id(target, name, &snapshot)));
        listed.entry(target.selection()).or_default().extend(tests);
    }
    Ok(called.exit.is_success().then_some(listed))
}

impl Tool for CargoTest {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.cargo.owns(id)
    }

    fn command_line(&self) -> String {
        self.cargo.line(&["test"])
    }

    fn check(&self) -> Result<()> {
        find_program("cargo", NAME).map(drop)
    }

    fn lead(&self) -> Option<Neighbours> {
        self.is_readable().then_some(Neighbours::File)
    }

    fn run_lead(&mut self, tests: &[String], job: &mut Job<'_>) -> Result<()> {
        let calls = self.calls(true, job);
        let can_lead = |selection: &Vec<String>| {
            let targets = self.cargo.targets_of(selection, &calls.names.modules.packages);
            !targets.is_empty() && targets.iter().all(|target| target.has_harness && self.cargo.runs(target))
        };
        let targets = tests.iter().flat_map(|id| calls.names.targets_with(TestId::new(id)));
        let selections = IndexSet::<Vec<String>>::from_iter(targets.map(|(_, target)| target.selection()));
        // Compiling is most of the wait, so each binary runs before the next is built.
        for selection in selections.into_iter().filter(can_lead) {
            if job.should_stop() {
                break;
            }
            let Some(listed) = list(IndexSet::from([selection]), &calls, job)? else { break };
            let chosen = in_lead(&listed, tests, job.is_retry());
            for part in self.parts(&listed, &chosen, job) {
                if !calls.run(&part, job)?.0.is_success() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn run(&mut self, job: &mut Job<'_>) -> Result<Exit> {
        if !self.is_readable() {
            return self.cargo.run_unchanged(&["test"], job);
        }
        let (exit, is_whole) = if job.may_skip() {
            self.run_with_limits(job)?
        } else {
            self.calls(false, job).run(&Call::default(), job)?
        };
        // After a binary that failed, Cargo does not go on to the doctests.
        let arguments = &self.cargo.arguments;
        if is_whole && (exit.is_success() || arguments.has(&["--no-fail-fast"]) || !arguments.takes_doctests()) {
            job.went_through_all();
        }
        Ok(exit)
    }
}
