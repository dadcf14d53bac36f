//! The little that is read from the packages which are not the project's own.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// The start of a line in an interface, or of one that stands on a single line.
static METHOD: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?:^|[{;])\s*(\p{Lu}\w*)\(").ok());
static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?:Getenv|LookupEnv)\("(\w+)"\)"#).ok());

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Library {
    /// The methods that its interfaces have. It may ask any value whether it has one of them.
    pub methods: BTreeSet<String>,
    /// The variables that it reads by name, perhaps before the recorder has started.
    pub variables: BTreeSet<String>,
    /// The recorder is not told of that.
    pub takes_all_variables: bool,
}

impl Library {
    pub fn add(&mut self, text: &str) {
        let found = |pattern: &Option<Regex>, text: &str| {
            Vec::from_iter(pattern.iter().flat_map(|it| it.captures_iter(text)).map(|found| found[1].to_owned()))
        };
        let mut depth = 0_usize;
        for line in text.lines() {
            let start = line.find("interface {").or_else(|| line.find("interface{"));
            let Some(line) = (if depth > 0 { Some(line) } else { start.map(|start| &line[start..]) }) else { continue };
            let line = line.split("//").next().unwrap_or_default();
            self.methods.extend(found(&METHOD, line));
            // What follows on the line may open a block that is no interface.
            let is_closed_at_once = depth == 0 && line.contains('}');
            depth = if is_closed_at_once {
                0
            } else {
                (depth + line.matches('{').count()).saturating_sub(line.matches('}').count())
            };
        }
        self.variables.extend(found(&VARIABLE, text));
        self.takes_all_variables |= text.contains("os.Environ()");
    }
}

#[test]
fn methods_are_found_in_interfaces_of_any_layout() {
    let mut library = Library::default();
    library.add(
        "type A interface {\n\t// Not(this)\n\tRead(p interface{}) error\n\tClose()\n}\n\
         func f() {\n\tif u, ok := e.(interface{ Unwrap() error }); ok {\n\t\tCall(os.Getenv(\"HOME\"))\n\t}\n}",
    );
    assert_eq!(Vec::from_iter(library.methods), ["Close", "Read", "Unwrap"]);
    assert_eq!(Vec::from_iter(library.variables), ["HOME"]);
}
