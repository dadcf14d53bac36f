//! The languages whose tests can be refined.

use crate::java::Java;
use crate::language::Language;
use crate::python::Python;

pub(crate) fn language_of(path: &str) -> Option<&'static dyn Language> {
    Some(match path.rsplit_once('.')?.1 {
        "py" => &Python,
        "java" => &Java,
        _ => return None,
    })
}
