//! Everything that finding one file's tests, or the meaning of one name, can look at.

use super::modules::Modules;
use super::rules::Rules;
use crate::SourceFile;
use crate::files::Files;

pub(super) struct Context<'a> {
    pub files: &'a Files,
    pub rules: &'a Rules,
    pub modules: &'a Modules,
}

impl<'a> Context<'a> {
    pub fn file(&self, path: &str) -> Option<&'a SourceFile> {
        self.files.get(path)
    }
}
