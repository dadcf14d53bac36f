//! Puts a test, its recorded examples and an instruction into one request.

use super::{answer, context};
use crate::chat::{Request, Role};
use crate::job::Job;

const SYSTEM: &str = "You are an experienced developer who makes generated unit tests easy to understand. \
    You never change what a test checks, and you answer in exactly the form that is asked for.";

/// What one request is to say.
pub(super) struct Task {
    pub instruction: String,
    /// Whether the recorded examples go before it.
    pub with_examples: bool,
    pub schema: Option<serde_json::Value>,
    pub attempt: usize,
}

/// The paper's exchange: system, user, assistant, user. Without examples the middle two are left out.
pub(super) fn request(job: &Job<'_>, test: usize, task: Task) -> Request {
    let mut messages = vec![(Role::System, SYSTEM.to_owned())];
    if let Some(examples) = task.with_examples.then(|| context::examples(job, test)).flatten() {
        messages.push((Role::User, "Give me runtime examples of the methods that my test uses.".to_owned()));
        messages.push((Role::Assistant, examples));
    }
    let code = answer::dedent(job.current.code(test));
    messages.push((Role::User, format!("```{}\n{code}\n```\n\n{}", job.language.name(), task.instruction)));
    let seed = job.options.seed.wrapping_add(task.attempt as u64);
    Request { messages, schema: task.schema.map(|schema| schema.to_string()), seed, wants_name: false }
}
