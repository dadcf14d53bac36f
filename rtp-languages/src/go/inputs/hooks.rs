//! The copy of a source file that tells the recorder what runs. Every token stays on its line.

use std::ops::Range;

use tree_sitter::Node;

use super::reader::text_of;
use super::source::Source;
use crate::go::outline::is_named;
use crate::inputs::disk::hash_of;
use crate::syntax::{children, walk};

type Hook = (Range<usize>, String);

/// What is the same for all files of a run.
pub(super) struct Style<'a> {
    /// The import path of the recorder.
    pub recorder: &'a str,
    pub has_lines: bool,
    pub detects_races: bool,
}

fn at(byte: usize, text: String) -> Hook {
    (byte..byte, text)
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The calls that tell where a test or `TestMain` begins and ends.
pub(super) fn of_function(function: Node<'_>, path: &str, text: &str) -> Vec<Hook> {
    let field = |name| function.child_by_field_name(name);
    let (Some(name), Some(parameters), Some(body), None) =
        (field("name"), field("parameters"), field("body"), field("receiver"))
    else {
        return Vec::new();
    };
    let (name, start) = (text_of(name, text), body.start_byte() + 1);
    let names = format!("{}, {}", quoted(name), quoted(&format!("{path}::{name}")));
    let parameter = match children(parameters)[..] {
        [] if is_named(name, "Example") => return vec![at(start, format!("defer _rtp.BeginExample({names})();"))],
        [parameter] => parameter,
        _ => return Vec::new(),
    };
    let takes = |class| text_of(parameter, text).strip_suffix(class).is_some_and(|start| start.ends_with(['.', '*']));
    if name == "TestMain" && takes('M') {
        return of_test_main(body, text);
    } else if !(is_named(name, "Test") && takes('T') || is_named(name, "Fuzz") && takes('F')) {
        return Vec::new();
    }
    let begin = |test: &str| at(start, format!("_rtp.Begin({test}, {names});"));
    match parameter.child_by_field_name("name") {
        Some(given) if text_of(given, text) != "_" => vec![begin(text_of(given, text))],
        Some(blank) => vec![(blank.byte_range(), "_rtpTest".to_owned()), begin("_rtpTest")],
        None => vec![at(parameter.start_byte(), "_rtpTest ".to_owned()), begin("_rtpTest")],
    }
}

fn of_test_main(body: Node<'_>, text: &str) -> Vec<Hook> {
    let mut hooks = vec![at(body.start_byte() + 1, "defer _rtp.Leaving(0);".to_owned())];
    walk(body, text, |visit| {
        if visit.field == "arguments" && visit.above(1).and_then(|it| visit.text_in(it, "function")) == Some("os.Exit")
        {
            hooks.extend([at(visit.at(), "(_rtp.Leaving".to_owned()), at(visit.node.end_byte(), ")".to_owned())]);
        }
        true
    });
    hooks
}

/// A parallel test waits in that call while the others run.
pub(super) fn after_parallel(call: Node<'_>, test: &str) -> Hook {
    at(call.end_byte(), format!(";_rtp.Resumed({test})"))
}

/// The text of the file at `path` with its hooks and probes. `None` if it has no function.
pub(super) fn instrumented(source: &Source, path: &str, text: &str, style: &Style<'_>) -> Option<String> {
    let flags = format!("_rtp{:x}", hash_of(path));
    let probes = Vec::from_iter(source.probes.iter().filter(|probe| probe.is_needed || style.has_lines));
    let mut edits = source.hooks.clone();
    edits.push(at(source.package_end, format!(";import _rtp {}", quoted(style.recorder))));
    for (number, probe) in probes.iter().enumerate() {
        // Only the first call writes, so that cores do not fight over the flag.
        let plain = format!("if {flags}[{number}] == 0 {{ {flags}[{number}] = 1 }};");
        edits.push(at(probe.at, if style.detects_races { format!("_rtp.Set(&{flags}[{number}]);") } else { plain }));
    }
    edits.sort_by_key(|(bytes, _)| bytes.start);

    let (mut copy, mut done) = (String::with_capacity(2 * text.len()), 0);
    for (bytes, new) in edits {
        copy.extend([text.get(done..bytes.start)?, &new]);
        done = bytes.end;
    }
    let (rest, count, path) = (text.get(done..)?, probes.len(), quoted(path));
    (count > 0).then(|| format!("{copy}{rest}\nvar {flags} [{count}]uint8\nvar _ = _rtp.Add({path}, {flags}[:])\n"))
}
