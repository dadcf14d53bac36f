//! A toy language, written with nothing but rtp's public interface. Like Rust, it keeps tests beside the code.
//!
//! ```text
//! use gross from tax          -- imports `gross` from `tax.toy`
//! fn total                    -- a function; its body is the indented lines
//!     gross "in cents"        -- every word of a body is a use of that name
//! group sums                  -- tests may be grouped
//!     setup basket            -- runs before each test of the group
//!     test adds two lines
//!         total
//! ```
//!
//! The file `toy.skip` lists, one a line, the files whose tests are left out.

use std::ops::Range;

use rtp::{Access, DefinitionKind, DefinitionRole, Discovery, Language, Outline, OutlineBuilder, Project};

const COMMENT: &str = "--";

pub struct Toy;

impl Language for Toy {
    fn name(&self) -> &str {
        "toy"
    }

    fn version(&self) -> u64 {
        1
    }

    fn claims(&self, path: &str) -> bool {
        path.ends_with(".toy")
    }

    fn outline(&self, _path: &str, text: &str) -> Outline {
        let mut outline = OutlineBuilder::new(text, COMMENT);
        let lines = lines(text);
        for (at, line) in lines.iter().enumerate() {
            outline.comment(line.start + line.code.len()..line.end);
            let (keyword, rest) = line.code.trim().split_once(' ').unwrap_or_default();
            let block = || block(line, &lines[at + 1..]);
            match keyword {
                "fn" => outline.define(rest, DefinitionKind::Function, None, block()),
                "helper" => outline.define(rest, DefinitionKind::Function, Some(DefinitionRole::TestSupport), block()),
                "setup" => outline.define(rest, DefinitionKind::Function, Some(DefinitionRole::SetUp), block()),
                "test" => outline.define(rest, DefinitionKind::Function, Some(DefinitionRole::Test), block()),
                "group" => outline.define(rest, DefinitionKind::Namespace, None, block()),
                "use" => {
                    if let Some((name, module)) = rest.split_once(" from ") {
                        outline.import(module, Some(name), name, line.start);
                    }
                }
                _ => read_body(line, &mut outline),
            }
        }
        outline.finish()
    }

    fn discover(&self, project: &Project<'_>) -> Box<dyn Discovery> {
        let skipped = project.read("toy.skip").unwrap_or_default().lines().map(str::to_owned).collect();
        Box::new(ToyProject { skipped })
    }

    fn syntax_error(&self, _path: &str, text: &str) -> Option<(u32, String)> {
        let (number, _) = (1..).zip(lines(text)).find(|(_, line)| line.code.matches('"').count() % 2 == 1)?;
        Some((number, "a string is not closed".to_owned()))
    }
}

struct ToyProject {
    skipped: Vec<String>,
}

impl Discovery for ToyProject {
    fn test_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
        let is_skipped = |path: &str| self.skipped.iter().any(|skipped| skipped == path);
        paths.iter().copied().filter(|path| Toy.claims(path) && !is_skipped(path)).collect()
    }

    fn imported_file(&self, _from: &str, module: &str) -> Option<String> {
        Some(format!("{module}.toy"))
    }
}

struct Line<'a> {
    start: usize,
    end: usize,
    /// The line up to its comment.
    code: &'a str,
}

impl Line<'_> {
    fn indent(&self) -> usize {
        self.code.len() - self.code.trim_start().len()
    }
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let mut found = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let code = line.split_once(COMMENT).map_or(line, |(code, _)| code);
        found.push(Line { start, end: start + line.len(), code });
        start += line.len();
    }
    found
}

/// The bytes of `header` and of the lines that are indented under it.
fn block(header: &Line<'_>, later: &[Line<'_>]) -> Range<usize> {
    let with_code = later.iter().filter(|line| !line.code.trim().is_empty());
    let last = with_code.take_while(|line| line.indent() > header.indent()).last();
    header.start..last.unwrap_or(header).end
}

fn read_body(line: &Line<'_>, outline: &mut OutlineBuilder<'_>) {
    let mut start = line.start;
    for (position, piece) in line.code.split('"').enumerate() {
        if position % 2 == 1 {
            outline.string(start..start + piece.len());
        } else {
            for word in piece.split_whitespace() {
                outline.use_name(word, Access::Bare, start);
            }
        }
        start += piece.len() + 1;
    }
}
