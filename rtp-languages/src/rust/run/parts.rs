//! Runs a part of `cargo test`, for a lead or a limit. That takes a call for each target, since the binaries of one call
//! all get the same filters.

use std::collections::{HashMap, HashSet};
use std::process::ExitStatus;

use crate::toolchain::{Exit, Job, Listing};
use indexmap::{IndexMap, IndexSet};
use rtp_core::TestId;
use rtp_process::Result;

use super::arguments::Kind;
use super::calls::{Call, Calls, Purpose};
use super::doctests;
use super::output::Binary;
use super::recorder::Tests;
use crate::running::in_short_lines;

/// The words that make Cargo take some targets.
type Selection = Vec<String>;
type Listed = IndexMap<Selection, Tests>;

impl Calls<'_> {
    pub fn run_lead(&self, tests: &[String], job: &mut Job<'_, '_>) -> Result<()> {
        let targets = tests.iter().flat_map(|id| self.names.targets_with(TestId::new(id)));
        let selections = IndexSet::<Selection>::from_iter(targets.map(|(_, target)| target.selection()));
        // Compiling is most of the wait, so each binary runs before the next is built.
        for selection in selections.into_iter().filter(|selection| self.is_in_plain_run(selection)) {
            if job.should_stop() {
                break;
            }
            let Some(listed) = self.list(IndexSet::from([selection]), job)? else { break };
            for part in self.parts(&listed, &in_lead(&listed, tests, job.batch.is_retry()), job) {
                if !self.run(&part, job)?.0.is_success() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns how it ended, and whether it has been through all its tests.
    pub fn run_with_limits(mut self, job: &mut Job<'_, '_>) -> Result<(Exit, bool)> {
        let (arguments, snapshot, files) = (&self.cargo.arguments, job.snapshot(), job.files());
        let few = files.as_ref().filter(|_| !arguments.has(&["--doc"])).and_then(|files| self.selections_with(files));
        let is_all_listed = few.is_none();
        let listed = if arguments.has(&["--doc"]) {
            Some(Listed::new())
        } else if let Some(few) = few {
            job.kept_to_files();
            self.list(few, job)?
        } else {
            let targets = self.own_targets().into_iter().chain(["--no-run".to_owned()]).collect();
            let build = self.call(&Call { targets: Some(targets), ..Call::default() }, Purpose::Look, job)?;
            if !build.exit.is_success() {
                return Ok((build.exit, false));
            }
            let listed = self.list_all(&build.waiting, job)?;
            if listed.is_none() {
                job.batch.fall_back("rtp cannot list the targets of `cargo test` one by one, so it ran whole");
            }
            listed
        };
        // If a list has failed, the run says why.
        let Some(listed) = listed else { return self.run(&Call::default(), job) };

        let is_wanted = |id: &str| files.iter().flatten().any(|place| TestId::new(place).contains(TestId::new(id)));
        let wants_doctests = is_all_listed || snapshot.suite().tests().any(|it| it.is_doctest() && is_wanted(it.id()));
        let has_doctests = self.names.packages().any(|package| package.has_doctests && self.cargo.takes(package));
        if wants_doctests && has_doctests && arguments.takes_doctests() {
            let mut tests = self.recorder.borrow().as_ref().and_then(|recorder| recorder.kept_tests(None).cloned());
            if tests.is_none() {
                let list = self.call(&listing(vec!["--doc".to_owned()]), Purpose::Look, job)?;
                if !list.exit.is_success() {
                    return Ok((list.exit, false));
                }
                let names = list.sections.iter().flat_map(|section| &section.listed).map(String::as_str);
                let ids = doctests::ids(names, self.cargo, &snapshot).into_iter().map(|(name, id)| (Some(name), id));
                tests = Some(self.listed(None, ids.collect()));
            }
            self.doctests = tests.into_iter().flatten().filter_map(|(name, id)| Some((name?, id))).collect();
        }

        let ids = listed.values().flatten().map(|(_, id)| id).chain(self.doctests.values());
        let choice = job.choose(&Vec::from_iter(ids.cloned()), Listing::Exact)?;
        if choice.skipped.is_empty() && is_all_listed {
            return self.run(&Call::default(), job);
        }
        let parts = [self.parts(&listed, &choice.order, job), self.doctest_parts(&choice.skipped)].concat();
        self.unwanted = choice.skipped;
        self.run_parts(&parts, job)
    }

    fn run_parts(&self, parts: &[Call], job: &mut Job<'_, '_>) -> Result<(Exit, bool)> {
        let mut exit = Exit { status: Some(ExitStatus::default()), ..Exit::default() };
        for part in parts {
            if job.should_stop() {
                return Ok((exit, false));
            }
            let (own_exit, is_whole) = self.run(part, job)?;
            // A test that has crashed or hung is still running for the engine, which then asks for the rest.
            if own_exit.status.is_none() || !(is_whole || own_exit.is_success()) {
                return Ok((own_exit, false));
            } else if exit.is_success() {
                exit = own_exit;
            }
        }
        Ok((exit, true))
    }

    /// Whether all that `selection` takes can be listed, and surely runs in the plain run.
    fn is_in_plain_run(&self, selection: &[String]) -> bool {
        let targets = self.cargo.targets_of(selection, &self.names.modules.packages);
        !targets.is_empty() && targets.iter().all(|target| target.has_harness && self.cargo.runs(target))
    }

    /// The selections that have the tests of these files and folders. `None` if it takes a whole build to tell.
    fn selections_with(&self, places: &[String]) -> Option<IndexSet<Selection>> {
        let mut selections = IndexSet::new();
        for place in places {
            let mut targets = self.names.targets_with(TestId::new(place)).peekable();
            targets.peek()?;
            selections.extend(targets.map(|(_, target)| target.selection()));
        }
        selections.iter().all(|selection| self.is_in_plain_run(selection)).then_some(selections)
    }

    /// Builds these selections, and lists the tests in them that the user's filters take. `None` if that fails.
    fn list(&self, selections: IndexSet<Selection>, job: &mut Job<'_, '_>) -> Result<Option<Listed>> {
        let (mut listed, snapshot) = (Listed::new(), job.snapshot());
        if selections.is_empty() {
            return Ok(Some(listed));
        }
        let called = self.call(&listing(selections.into_iter().flatten().collect()), Purpose::Look, job)?;
        for (section, target) in called.sections.iter().filter_map(|section| Some((section, section.target()?))) {
            let tests = section.listed.iter().map(|name| (Some(name.clone()), self.names.id(target, name, &snapshot)));
            let tests = if called.exit.is_success() {
                self.listed(section.binary.as_ref(), tests.collect())
            } else {
                Tests::new()
            };
            listed.entry(target.selection()).or_default().extend(tests);
        }
        Ok(called.exit.is_success().then_some(listed))
    }

    /// Shows the recorder what a binary, or else the documentation, has listed.
    fn listed(&self, binary: Option<&Binary>, tests: Tests) -> Tests {
        match self.recorder.borrow_mut().as_mut() {
            Some(recorder) => recorder.listed(binary.and_then(|it| Some((it.target.as_ref()?, &it.path))), tests),
            None => tests,
        }
    }

    fn own_targets(&self) -> Vec<String> {
        let targets = self.cargo.arguments.cargo.iter().filter(|argument| argument.kind == Kind::Target);
        targets.flat_map(|argument| argument.words.clone()).collect()
    }

    /// The tests of all that were `built`. `None` if some cannot be run without others that must not run, or not twice.
    fn list_all(&self, built: &[Binary], job: &mut Job<'_, '_>) -> Result<Option<Listed>> {
        let Some(targets) = built.iter().map(|it| it.target.as_ref()).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let can_be_selected = targets.iter().all(|target| {
            let taken = self.cargo.targets_of(&target.selection(), &self.names.modules.packages);
            taken.len() <= 1 || taken.iter().all(|other| other.has_harness && targets.contains(other))
        });
        let (with_harness, without): (Vec<_>, Vec<_>) = targets.into_iter().partition(|target| target.has_harness);
        if can_be_selected {
            let listed = self.list(with_harness.iter().map(|target| target.selection()).collect(), job)?;
            let main_of = |binary: &Binary| {
                let target = binary.target.as_ref()?;
                Some((target.selection(), self.listed(Some(binary), vec![(None, target.main()?)])))
            };
            let mains = built.iter().filter_map(main_of);
            return Ok(listed.map(|listed| listed.into_iter().chain(mains).collect()));
        }
        // `--lib` also takes a library with `test = false`, so all the binaries run in one call.
        let all = Some(self.own_targets()).filter(|own| !own.is_empty()).unwrap_or_else(|| vec!["--tests".to_owned()]);
        let listed = if without.is_empty() { self.list(IndexSet::from([all.clone()]), job)? } else { None };
        Ok(listed.map(|listed| Listed::from([(all, listed.into_values().flatten().collect())])))
    }

    /// The calls that run the `chosen` tests, which are best first.
    fn parts(&self, listed: &Listed, chosen: &[String], job: &Job<'_, '_>) -> Vec<Call> {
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
            if others.is_empty() && job.batch.failures_left().is_none() {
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

    fn doctest_parts(&self, skipped: &HashSet<String>) -> Vec<Call> {
        let all = &self.doctests;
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
