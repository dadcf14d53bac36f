//! The stages with a model: what both modes share, and the choice between them.

mod answer;
mod asking;
mod codebleu;
mod context;
mod dataflow;
mod prompt;
mod structured;
mod utgen;

#[cfg(fuzzing)]
pub(crate) use self::answer::read_every_way;
pub(crate) use self::asking::Model;
use self::asking::TRIES;
use self::prompt::{Task, request};
use crate::chat::Request;
use crate::job::Job;
use crate::{Mode, Result};

const NAME_WISH: &str = "Suggest a name of 5 to 50 characters that says what this test checks.";

impl Model<'_> {
    pub fn refine_data(&mut self, job: &mut Job<'_>, tests: &[usize]) -> Result<()> {
        match job.options.mode {
            Mode::Utgen => utgen::rewrite(self, job, tests, utgen::Stage::Data),
            _ => structured::refine_data(self, job, tests),
        }
    }

    pub fn describe(&mut self, job: &mut Job<'_>, tests: &[usize]) -> Result<()> {
        match job.options.mode {
            Mode::Utgen => utgen::rewrite(self, job, tests, utgen::Stage::Description),
            _ => structured::describe(self, job, tests),
        }
    }

    /// Asks again, up to the budget, while a name is not valid or is taken.
    pub fn name_tests(&mut self, job: &mut Job<'_>, tests: &[usize]) -> Result<()> {
        for &test in tests {
            let taken = job.test_names();
            let (mut clashes, mut reason) = (Vec::new(), String::new());
            for attempt in 0..TRIES {
                let answer = self.ask(job, name_request(job, test, attempt, &clashes))?;
                match answer.read(|answer| answer::test_name(job.language, answer)) {
                    Ok(name) if answer::is_echo(&name, NAME_WISH) => reason = format!("{name} repeats the prompt"),
                    Ok(name) if taken.contains(&name) => {
                        reason = format!("{name} is taken");
                        clashes.push(name);
                    }
                    Ok(name) => {
                        job.logs[test].name = Some(name);
                        break;
                    }
                    Err(why) => reason = why,
                }
            }
            if job.logs[test].name.is_none() {
                job.logs[test].refuse(format!("no name from the model: {reason}"));
            }
        }
        Ok(())
    }
}

/// The first request of each stage for each test.
pub(crate) fn prompts(job: &Job<'_>) -> Vec<Request> {
    let stages = |test| {
        let [data, description] = match job.options.mode {
            Mode::Rules => return Vec::new(),
            Mode::Llm => [structured::data_request(job, test), structured::description_request(job, test)],
            Mode::Utgen => {
                [utgen::Stage::Data, utgen::Stage::Description].map(|stage| utgen::request(job, test, stage, 0))
            }
        };
        let name = job.has_numbered_name(test).then(|| name_request(job, test, 0, &[]));
        [data, description, name].into_iter().flatten().collect()
    };
    (0..job.logs.len()).flat_map(stages).collect()
}

fn name_request(job: &Job<'_>, test: usize, attempt: usize, clashes: &[String]) -> Request {
    let is_free = job.options.mode == Mode::Utgen;
    let form = if is_free { "Put it between [NAME] and [/NAME]." } else { "Answer in JSON with the key \"name\"." };
    let taken = if clashes.is_empty() { String::new() } else { format!(" These are taken: {}.", clashes.join(", ")) };
    let instruction = format!("{NAME_WISH}{taken} {form}");
    let schema = (!is_free).then(|| structured::object([("name".to_owned(), structured::text(answer::MAX_TEST_NAME))]));
    Request { wants_name: true, ..request(job, test, Task { instruction, with_examples: false, schema, attempt }) }
}
