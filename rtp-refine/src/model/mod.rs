//! The stages with a model: what both modes share, and the choice between them.

mod answer;
mod codebleu;
mod context;
mod dataflow;
mod structured;
mod utgen;

use std::collections::HashMap;

#[cfg(fuzzing)]
pub(crate) use self::answer::read_every_way;
use crate::chat::{Chat, ChatError, Request, Role};
use crate::job::Job;
use crate::{Error, Mode, Result};

/// UTGen's budget: this many requests for each stage of each test.
const TRIES: usize = 3;
/// A model that has let this many requests go, and answered none, is given up.
const MOST_SILENCES: usize = 3;

const SYSTEM: &str = "You are an experienced developer who makes generated unit tests easy to understand. \
    You never change what a test checks, and you answer in exactly the form that is asked for.";

pub(crate) struct Model<'a> {
    chat: &'a dyn Chat,
    /// A stage is done again for a test that is turned down later, with the same answers.
    answers: HashMap<Request, String>,
    failures: Vec<String>,
}

impl<'a> Model<'a> {
    pub fn new(chat: &'a dyn Chat) -> Self {
        Self { chat, answers: HashMap::new(), failures: Vec::new() }
    }

    /// The inner error is why this request has no answer.
    fn ask(&mut self, job: &Job<'_>, request: Request) -> Result<Result<String, String>> {
        job.options.cancel.check().map_err(|_| Error::Cancelled)?;
        let known = self.answers.get(&request).cloned();
        match known.map_or_else(|| self.chat.answer(&request), Ok) {
            Ok(answer) => {
                self.answers.insert(request, answer.clone());
                Ok(Ok(answer))
            }
            Err(ChatError::Unanswered(reason))
                if !self.answers.is_empty() || self.failures.len() + 1 < MOST_SILENCES =>
            {
                self.failures.push(reason.clone());
                Ok(Err(reason))
            }
            Err(error) => Err(Error::Chat(error.to_string())),
        }
    }

    /// An error if the model was asked, and never answered.
    pub fn finish(mut self) -> Result<()> {
        self.failures.pop().filter(|_| self.answers.is_empty()).map_or(Ok(()), |reason| Err(Error::Chat(reason)))
    }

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
                match answer.and_then(|answer| answer::test_name(job.language, &answer)) {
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
                job.logs[test].refuse(format!("kept its name: {reason}"));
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

/// What one request is to say.
struct Task {
    instruction: String,
    /// Whether the recorded examples go before it.
    with_examples: bool,
    schema: Option<serde_json::Value>,
    attempt: usize,
}

/// The paper's exchange: system, user, assistant, user. Without examples the middle two are left out.
fn request(job: &Job<'_>, test: usize, task: Task) -> Request {
    let mut messages = vec![(Role::System, SYSTEM.to_owned())];
    if let Some(examples) = task.with_examples.then(|| context::examples(job, test)).flatten() {
        messages.push((Role::User, "Give me runtime examples of the methods that my test uses.".to_owned()));
        messages.push((Role::Assistant, examples));
    }
    let code = answer::dedent(job.current.code(test));
    messages.push((Role::User, format!("```{}\n{code}\n```\n\n{}", job.language.name(), task.instruction)));
    let seed = job.options.seed.wrapping_add(task.attempt as u64);
    Request { messages, schema: task.schema.map(|schema| schema.to_string()), seed }
}

fn name_request(job: &Job<'_>, test: usize, attempt: usize, clashes: &[String]) -> Request {
    let is_free = job.options.mode == Mode::Utgen;
    let form = if is_free { "Put it between [NAME] and [/NAME]." } else { "Answer in JSON with the key \"name\"." };
    let taken = if clashes.is_empty() { String::new() } else { format!(" These are taken: {}.", clashes.join(", ")) };
    let instruction = format!("Suggest a name of 5 to 50 characters that says what this test checks.{taken} {form}");
    let schema = (!is_free).then(|| structured::object([("name".to_owned(), structured::text(50))]));
    request(job, test, Task { instruction, with_examples: false, schema, attempt })
}
