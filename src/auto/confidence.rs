//! Says which tests of `auto`'s ranking a run at a given confidence needs.

use std::collections::HashSet;

use rtp_core::stages::score_by_parts;
use rtp_core::{
    Candidate, Chunk, ChunkKind, DefinitionKind, FileChange, Query, Result, Scorer, Scores, TestId, is_prose,
};
use rtp_reach::Edited;
use rtp_trace::Signal;

use super::Auto;
use crate::Profile;

/// Files that serve people and their tools, and that no test reads unless it names them.
const FOR_TOOLS: [&str; 14] = [
    ".editorconfig",
    ".git-blame-ignore-revs",
    ".gitattributes",
    ".github/",
    ".gitignore",
    ".gitlab-ci.yml",
    ".mailmap",
    ".pre-commit-config.yaml",
    ".readthedocs.",
    ".rtp-durations.json",
    "AUTHORS",
    "LICENSE",
    "changelog.d/",
    "doc/",
];

impl Auto {
    /// Cuts each part's ranking, and then overrules the cuts: some tests always run, and all do if the change is of a
    /// kind that rtp cannot judge.
    pub(super) fn score_with_cuts(&self, query: &Query<'_>) -> Result<Scores> {
        let mut scores = score_by_parts(query, |part| self.score_and_cut(part))?;
        for index in self.always_needed(query)? {
            scores.set_optional_up_to(index, 0.0);
        }
        if let Some(doubt) = self.doubt(query) {
            scores.set_doubt(doubt);
        }
        Ok(scores)
    }

    /// Whose cuts apply.
    fn profile(&self) -> Profile {
        if self.records.has_coverage() { Profile::Warm } else { Profile::Cold }
    }

    fn score_and_cut(&self, part: &Query<'_>) -> Result<Scores> {
        let mut scores = self.score_with_records(part)?;
        self.cut(part, self.profile(), &mut scores);
        // The warm cuts hold for records of the very code that the change starts from, and the cold ones for none.
        // With anything between, a test also runs if it would without records.
        if self.records.has_runs() && !self.records.are_fresh_for(part) {
            let mut cold = self.score_without_records(part)?;
            self.cut(part, Profile::Cold, &mut cold);
            for index in 0..scores.len() {
                scores.set_optional_up_to(index, scores.optional_up_to(index).min(cold.optional_up_to(index)));
            }
        }
        Ok(scores)
    }

    /// Each test goes by the cuts of its own language, if there are any.
    fn cut(&self, part: &Query<'_>, profile: Profile, scores: &mut Scores) {
        let (snapshot, edits) = (part.snapshot(), part.change().edits(part.snapshot()).len());
        self.weights.calibration(profile).cloned().unwrap_or_default().apply(scores, edits);
        for (language, cuts) in self.weights.calibrations_by_language(profile) {
            let is_in_it = |&index: &usize| {
                snapshot.language_of(TestId::new(part.candidates()[index].id()).path()) == Some(&language)
            };
            let tests = Vec::from_iter((0..scores.len()).filter(is_in_it));
            if !tests.is_empty() {
                let mut own = scores.clone();
                cuts.apply(&mut own, edits);
                tests.into_iter().for_each(|index| scores.set_optional_up_to(index, own.optional_up_to(index)));
            }
        }
    }

    /// The new and the edited tests, those that failed last, those of which rtp cannot tell what they import, and
    /// the files that stand for tests which it does not know.
    fn always_needed(&self, query: &Query<'_>) -> Result<Vec<usize>> {
        let signals: [&dyn Scorer; 3] = [&Edited::tests(), &Edited::support(), &self.records.scorer(Signal::New)];
        let answers = signals.into_iter().map(|signal| query.ask(signal)).collect::<Result<Vec<_>>>()?;
        let chunks = query.change().chunks().iter();
        let in_tests = Vec::from_iter(chunks.filter(|chunk| query.snapshot().edits_test_code(chunk)));
        let unresolved = with_unresolved_imports(query);
        let is_needed = |(index, candidate): &(usize, &Candidate)| {
            answers.iter().any(|scores| scores.get(*index) >= Some(1.0))
                || TestId::new(candidate.id()).name().is_empty()
                || self.records.has_failed_last(candidate.id())
                || unresolved.contains(TestId::new(candidate.id()).path())
                || in_tests.iter().any(|chunk| may_make_case(chunk, candidate))
        };
        Ok(query.candidates().iter().enumerate().filter(is_needed).map(|(index, _)| index).collect())
    }

    /// Why the ranking cannot be trusted to hold the failing tests near its top.
    fn doubt(&self, query: &Query<'_>) -> Option<String> {
        let (change, snapshot) = (query.change(), query.snapshot());
        if self.weights.calibration(self.profile()).is_none() {
            return Some("the weights in use are not calibrated, which `rtp tune` does".to_owned());
        }
        if change.is_empty() {
            return Some("rtp sees no change".to_owned());
        }
        if let Some(warning) = change.warnings().first() {
            return Some(format!("the change could not be read in full ({warning})"));
        }
        let has_effect = |file: &&FileChange| {
            let first = change.chunks().partition_point(|chunk| chunk.path() < file.path());
            let mut own = change.chunks()[first..].iter().take_while(|chunk| chunk.path() == file.path());
            own.any(|chunk| chunk.kind() != ChunkKind::Comment)
        };
        let files = change.files().iter().filter(has_effect);
        let is_for_people = |file: &FileChange| {
            let path = file.path().trim_start_matches("../");
            let is_for_tools = FOR_TOOLS.iter().any(|start| path.starts_with(start));
            snapshot.language(path).is_some_and(|language| language.only_describes(path))
                || (!snapshot.is_test_code(path) && (is_prose(path) || is_for_tools))
        };
        let others = Vec::from_iter(files.filter(|file| !is_for_people(file)));
        if let Some((file, what)) = others.iter().find_map(|file| Some((file, snapshot.suite_input(file)?))) {
            return Some(format!("{} changes {what}", file.path()));
        }
        let loaded = HashSet::<String>::from_iter(snapshot.loaded_for_all());
        if let Some(file) = others.iter().find(|file| loaded.contains(file.path())) {
            return Some(format!("the test settings load {} for every test", file.path()));
        }
        // `suite_input` has looked into this one.
        let others = others.into_iter().filter(|file| !file.path().ends_with("pyproject.toml"));
        let unrelated = rtp_reach::unrelated_files(query, others, self.records.relating_signals()).next();
        unrelated.map(|path| format!("rtp cannot relate {path} to any test"))
    }
}

/// The test files that may use a changed file of their own language in a way that no signal sees.
fn with_unresolved_imports<'a>(query: &Query<'a>) -> HashSet<&'a str> {
    let snapshot = query.snapshot();
    let changed = query.change().files().iter().filter_map(|file| snapshot.language_of(file.path()));
    let changed: HashSet<&str> = changed.collect();
    let files = snapshot.suite().files().iter().filter_map(|tests| snapshot.file(tests.path()));
    let of_changed = files.filter(|file| file.language().is_some_and(|language| changed.contains(language)));
    of_changed.filter(|file| snapshot.has_unresolved_import(file)).map(|file| file.path()).collect()
}

/// Whether an edit to the tests' code or data may have made or altered a candidate without touching its function.
fn may_make_case(chunk: &Chunk, candidate: &Candidate) -> bool {
    let is_in_its_file = TestId::new(candidate.id()).path() == chunk.path();
    let mut classes = chunk.definitions().iter().filter(|edited| edited.kind() == DefinitionKind::Class);
    let is_in_edited_class =
        is_in_its_file && classes.any(|class| TestId::new(&class.id_in_file()).contains(TestId::new(candidate.id())));
    match (chunk.kind(), candidate.test()) {
        (ChunkKind::Comment, _) => false,
        _ if is_in_edited_class => true,
        (_, None) if is_in_its_file => true,
        (ChunkKind::Code, Some(test)) => {
            let mut tables = chunk.definitions().iter().filter(|edited| edited.kind() == DefinitionKind::Variable);
            is_in_its_file && tables.any(|table| test.source().contains(table.name()))
        }
        (ChunkKind::Code, None) => false,
        _ => {
            let stem = chunk.path().rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
            !stem.is_empty() && candidate.parameters().is_some_and(|case| case.contains(stem))
        }
    }
}
