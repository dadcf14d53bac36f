//! One recorded call.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Language, Value};

/// One call of a function, method or constructor. It displays as one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub(super) language: Language,
    pub(super) module: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) class: Option<String>,
    /// The scopes around a function that is not directly in a class or module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) within: Option<String>,
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) file: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) ancestors: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) receiver: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) arguments: Vec<Argument>,
    #[serde(default)]
    pub(super) outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) nested: Vec<Call>,
}

/// A value that a call was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) position: Option<usize>,
    pub(super) value: Value,
}

/// How a call ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It returned this.
    Returned(Value),
    /// It raised this exception.
    Raised(Value),
    /// It returned, from a Java method that has no result.
    Void,
    /// The record does not say: it was cut off, or the function is a generator.
    #[default]
    Unknown,
}

impl Call {
    /// The program's language.
    pub fn language(&self) -> Language {
        self.language
    }

    /// The Python module or Java package that defines the function.
    pub fn module(&self) -> &str {
        &self.module
    }

    /// The class that defines a method, without its module: `Cart`, or `Outer.Inner`.
    pub fn class(&self) -> Option<&str> {
        self.class.as_deref()
    }

    /// The function's own name. A constructor is `__init__` in Python and `<init>` in Java.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name with the classes and functions around it: `Cart.add`, or `outer.inner`.
    pub fn qualified_name(&self) -> String {
        match self.class.as_ref().or(self.within.as_ref()) {
            Some(scope) => format!("{scope}.{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The source file, relative to the project's root and with `/`, if it is known and in the project.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The full names of the receiver's class and of its known bases, most derived first.
    pub fn ancestors(&self) -> &[String] {
        &self.ancestors
    }

    /// The object that the method was called on, as it was on entry.
    pub fn receiver(&self) -> Option<&Value> {
        self.receiver.as_ref()
    }

    /// The arguments on entry, defaults included, without the receiver.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// How it ended.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The first calls that it made, in order.
    pub fn nested(&self) -> &[Call] {
        &self.nested
    }

    /// The line that it displays as, with the text of each value passed through `adjust`.
    pub fn render_with(&self, adjust: impl Fn(String) -> String) -> String {
        let shown = |value: &Value| adjust(value.render(self.language));
        let arguments = self.arguments.iter().map(|argument| match &argument.name {
            Some(name) => format!("{}={}", name.escape_debug(), shown(&argument.value)),
            None => shown(&argument.value),
        });
        let outcome = match &self.outcome {
            Outcome::Returned(value) => format!(" -> {}", shown(value)),
            Outcome::Raised(error) => format!(" raised {}", shown(error)),
            Outcome::Void | Outcome::Unknown => String::new(),
        };
        format!("{}({}){outcome}", self.qualified_name().escape_debug(), Vec::from_iter(arguments).join(", "))
    }
}

impl Argument {
    /// The parameter's name. Java logs have none, nor do the items of `*args`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The parameter's place from 0, not counting the receiver. An argument that needs its keyword has none.
    pub fn position(&self) -> Option<usize> {
        self.position
    }

    /// What was passed.
    pub fn value(&self) -> &Value {
        &self.value
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render_with(|value| value))
    }
}
