//! Takes one file through the stages, and does again what the checks of the whole file reject.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rtp_trace::calls::Recording;

use crate::chat::{Chat, Request};
use crate::checker::Checker;
use crate::job::{Job, Log};
use crate::language::Setup;
use crate::languages::language_of;
use crate::model::{self, Model};
use crate::report::{Figures, Refinement};
use crate::source::{Parsed, Source, splice};
use crate::traces::Traces;
use crate::words::plain_words;
use crate::{Error, Mode, Options, Result, data, names, python, values};

/// Refines the test files of one project. It **runs them**, in a scratch copy.
pub struct Refiner<'a> {
    root: PathBuf,
    options: Options,
    recording: Option<&'a Recording>,
    held_out: Option<&'a Recording>,
    chat: Option<&'a dyn Chat>,
    progress: &'a dyn Fn(&str),
}

impl<'a> Refiner<'a> {
    /// For the project at `root`. The paths of files are absolute, or relative to it.
    pub fn new(root: impl Into<PathBuf>, options: Options) -> Self {
        Self { root: root.into(), options, recording: None, held_out: None, chat: None, progress: &|_| {} }
    }

    /// Takes values and examples from these calls. Without them, a model has only the test to go by.
    pub fn with_recording(self, recording: &'a Recording) -> Self {
        Self { recording: Some(recording), ..self }
    }

    /// Counts, for the report, the strings that also occur in these other calls.
    pub fn with_held_out(self, recording: &'a Recording) -> Self {
        Self { held_out: Some(recording), ..self }
    }

    /// The model, which every mode but [`Mode::Rules`] needs.
    pub fn with_chat(self, chat: &'a dyn Chat) -> Self {
        Self { chat: Some(chat), ..self }
    }

    /// Is told in a few words, for people, what is being done.
    pub fn with_progress(self, progress: &'a dyn Fn(&str)) -> Self {
        Self { progress, ..self }
    }

    /// Refines a pytest or JUnit file. It stays as it is until [`Refinement::write`].
    pub fn refine(&self, file: &Path) -> Result<Refinement> {
        let model = self.model()?;
        self.run(Source::read(&self.root, file)?, model)
    }

    /// Has Pynguin, given `arguments` too, make tests of `module`, and refines them as the new file `file`.
    pub fn generate(&self, module: &str, file: &Path, arguments: &[String]) -> Result<Refinement> {
        let model = self.model()?;
        let mut source = Source::new(&self.root, file)?;
        if !source.path.ends_with(".py") {
            return Err(Error::Input { path: source.path, reason: "Pynguin's tests go in a .py file".to_owned() });
        }
        (self.progress)("running Pynguin");
        source.text = python::pynguin::generate(&self.root, module, arguments, &self.options)?;
        self.run(source, model)
    }

    /// Refines each of `files`. With a `module` to generate tests of, it makes the one file that is
    /// named, or else `tests/test_MODULE.py`, and `arguments` go to Pynguin.
    pub fn refine_or_generate(
        &self,
        files: &[PathBuf],
        module: Option<&str>,
        arguments: &[String],
    ) -> Result<Vec<Refinement>> {
        let Some(module) = module else { return files.iter().map(|file| self.refine(file)).collect() };
        let file = match files {
            [] => PathBuf::from(format!("tests/test_{}.py", module.replace('.', "_"))),
            [file] => file.clone(),
            _ => return Err(Error::Options("--generate makes one file".to_owned())),
        };
        Ok(vec![self.generate(module, &file, arguments)?])
    }

    /// The first request of each stage for each test, as the test is now. Nothing is run or sent.
    pub fn prompts(&self, file: &Path) -> Result<Vec<Request>> {
        Ok(model::prompts(&self.job(&Source::read(&self.root, file)?, false)?))
    }

    fn model(&self) -> Result<Option<Model<'a>>> {
        match (self.options.mode, self.chat) {
            (Mode::Rules, _) => Ok(None),
            (_, Some(chat)) => Ok(Some(Model::new(chat))),
            (_, None) => Err(Error::Options("this mode needs a model".to_owned())),
        }
    }

    fn job(&self, source: &Source, is_run: bool) -> Result<Job<'_>> {
        let refuse = |reason: String| Error::Input { path: source.path.clone(), reason };
        let language =
            language_of(&source.path).ok_or_else(|| refuse("it is neither a .py nor a .java file".to_owned()))?;
        let original = Parsed::new(language, source.text.clone()).map_err(|reason| refuse(format!("it {reason}")))?;
        let (options, file) = (&self.options, &original.file);
        let setup = Setup { root: &self.root, path: &source.path, text: &source.text, file, options };
        let guard = if is_run && !file.tests.is_empty() { language.guard(&setup)? } else { None };
        Ok(Job {
            language,
            options,
            traces: Traces::new(self.recording, language.name(), options),
            checker: Checker::new(language, guard, &source.path, &original)?,
            logs: vec![Log::default(); file.tests.len()],
            current: original.clone(),
            original,
        })
    }

    fn run(&self, source: Source, mut model: Option<Model<'_>>) -> Result<Refinement> {
        (self.progress)("running the tests as they are");
        let mut job = self.job(&source, true)?;
        let total = job.logs.len();
        if self.options.keep_mutants || self.options.count_mutants {
            (self.progress)("finding the mutants that they kill");
            job.checker.find_mutants(&job.original)?;
        }
        let mut pending = Vec::new();
        for (test, baseline) in job.checker.baselines.iter().enumerate() {
            match &baseline.unusable {
                Some(reason) => job.logs[test].refuse(format!("left as it is: it {reason}")),
                None => pending.push(test),
            }
        }

        // A test that is rejected gets another go without new data, and then stays as it was.
        let mut rejections: Vec<Option<&str>> = vec![None; total];
        let mut survivors = vec![BTreeSet::new(); total];
        let mut result = loop {
            self.stages(&mut job, &pending, &rejections, model.as_mut())?;
            (self.progress)("checking the whole file");
            pending.retain(|&test| job.current.code(test) != job.original.code(test));
            let mut again = Vec::new();
            let mut refused = Vec::new();
            for (&test, lost) in pending.iter().zip(job.checker.survivors(&job.current, &pending)?) {
                let watched = &mut job.checker.baselines[test].watched;
                if !self.options.keep_mutants || lost.is_empty() {
                    survivors[test] = lost;
                } else if lost.is_subset(watched) {
                    refused.push((test, "it kills a mutant only some of the time"));
                } else {
                    watched.extend(lost);
                    again.push(test);
                }
            }
            if again.is_empty() && refused.is_empty() {
                match whole_file(&mut job)? {
                    WholeFile::Holds(parsed) => break parsed,
                    WholeFile::BrokenBy(test) => refused.push((test, "an outcome changes when the whole file runs")),
                }
            }
            for (test, reason) in refused {
                survivors[test].clear();
                if rejections[test].replace(reason).is_none() {
                    again.push(test);
                } else {
                    job.reset(&[test]);
                    job.logs[test].refuse(format!("left as it is: {reason}"));
                }
            }
            job.reset(&again);
            pending = again;
        };
        if let Some(model) = model {
            model.finish()?;
        }

        if let Some(renamed) = rename_aliases(&job, &result)
            && job.checker.tests_with_changed_outcome(&renamed)?.is_empty()
        {
            result = renamed;
        }
        let held_out = self.held_out.map(|recording| Traces::new(Some(recording), job.language.name(), &self.options));
        let figures = Figures::measure(&mut job, &result, &survivors, held_out.as_ref())?;
        Ok(Refinement::new(source, &job, result, figures))
    }

    /// UTGen's stages: test data, then variable names and comments, then the test's name.
    /// In each, the rules do what a model has left undone.
    fn stages(
        &self,
        job: &mut Job<'_>,
        tests: &[usize],
        rejections: &[Option<&str>],
        mut model: Option<&mut Model<'_>>,
    ) -> Result<()> {
        let mut with_data = Vec::new();
        for &test in tests {
            let unmutated = job.checker.baselines[test].unmutated.as_ref().filter(|_| self.options.keep_mutants);
            if let Some(reason) = unmutated {
                job.logs[test].refuse(format!("kept its data: mutants cannot be checked, since {reason}"));
                continue;
            }
            match rejections[test] {
                Some(reason) => job.logs[test].refuse(format!("kept its data: with other data {reason}")),
                None if job.has_checkable_data(test) => with_data.push(test),
                None => job.logs[test].note("kept its data: it fails or is skipped as it is"),
            }
        }
        let unnamed: Vec<usize> = tests.iter().copied().filter(|test| job.has_numbered_name(*test)).collect();
        (self.progress)("trying test data");
        // A recorded value is real, so in `llm` a model invents only where none holds. In `utgen` it goes first.
        let is_model_first = job.options.mode == Mode::Utgen;
        if let Some(model) = model.as_mut().filter(|_| is_model_first) {
            model.refine_data(job, &with_data)?;
        }
        data::refine(job, with_data.iter().map(|&test| (test, values::offers(job, test))).collect())?;
        if let Some(model) = model.as_mut().filter(|_| !is_model_first) {
            model.refine_data(job, &with_data)?;
        }

        (self.progress)(if model.is_some() { "asking for names and comments" } else { "trying names and comments" });
        if let Some(model) = &mut model {
            model.describe(job, tests)?;
        }
        job.change(tests.iter().map(|&test| (test, names::describe(job, test))).collect())?;

        if let Some(model) = &mut model {
            model.name_tests(job, &unnamed)?;
        }
        for test in unnamed {
            if job.logs[test].name.is_none() {
                job.logs[test].name = Some(names::test_name(job, test, &job.test_names()));
            }
        }
        Ok(())
    }
}

enum WholeFile {
    /// Every test in the refined file ends as it did, twice.
    Holds(Parsed),
    /// The first test whose edits change that.
    BrokenBy(usize),
}

fn whole_file(job: &mut Job<'_>) -> Result<WholeFile> {
    let is_edited =
        |test: &usize| job.logs[*test].name.is_some() || job.current.code(*test) != job.original.code(*test);
    let edited: Vec<usize> = (0..job.logs.len()).filter(is_edited).collect();
    let mut holds = |last: usize| match job.assemble(last + 1) {
        Ok(parsed) => Ok::<_, Error>(job.checker.tests_with_changed_outcome(&parsed)?.is_empty().then_some(parsed)),
        Err(_) => Ok(None),
    };
    let Some(&last) = edited.last() else { return Ok(WholeFile::Holds(job.original.clone())) };
    if holds(last)?.is_some()
        && let Some(parsed) = holds(last)?
    {
        return Ok(WholeFile::Holds(parsed));
    }
    let (mut low, mut high) = (0, edited.len() - 1);
    while low < high {
        let middle = low.midpoint(high);
        if holds(edited[middle])?.is_some() { low = middle + 1 } else { high = middle }
    }
    Ok(WholeFile::BrokenBy(edited[low]))
}

/// The file with names such as `module_0` replaced, if it has any.
fn rename_aliases(job: &Job<'_>, parsed: &Parsed) -> Option<Parsed> {
    let variables =
        parsed.file.tests.iter().flat_map(|test| &test.variables).filter_map(|variable| variable.uses.first());
    let mut taken: BTreeSet<String> = variables.map(|span| parsed.at(span).to_owned()).collect();
    let mut edits = Vec::new();
    for alias in &parsed.file.aliases {
        let name = |rank: usize| {
            let rank = if rank > 1 { crate::words::ordinal(rank).join(" ") } else { String::new() };
            job.language
                .identifier(&plain_words(&format!("{rank} {} module", alias.type_name.as_deref().unwrap_or(""))))
        };
        let name =
            (1..100).map(name).find(|name| !parsed.file.reserved.contains(name) && taken.insert(name.clone()))?;
        edits.extend(names::rename(alias, &name).edits);
    }
    let text = splice(&parsed.text, &(0..parsed.text.len()), &edits);
    Parsed::new(job.language, text).ok().filter(|_| !edits.is_empty())
}
