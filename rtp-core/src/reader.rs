//! What a source file keeps of the language that read it.

use crate::lines::LineSyntax;
use crate::outline::Outline;

/// The methods of a [`Language`](crate::Language) that look at one text. The others look at whole projects of
/// source files, so a source file cannot depend on them without a circle.
pub(crate) trait Reader: Send + Sync {
    fn name(&self) -> &str;
    fn version(&self) -> u64;
    fn outline(&self, path: &str, text: &str) -> Outline;
    fn syntax_error(&self, path: &str, text: &str) -> Option<(u32, String)>;
    fn line_syntax(&self) -> &dyn LineSyntax;
}
