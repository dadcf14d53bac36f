//! The binary's side of the plugin protocol. `python/tests` drives it from real pytest.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

fn order(request: &str) -> (Option<i32>, String) {
    let project = tempfile::tempdir().unwrap();
    std::fs::write(project.path().join("order.txt"), "t.py::b\nt.py::a\n").unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_rtp"))
        .args(["pytest", "order", "--repo", "."])
        .current_dir(project.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(request.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn fields_from_a_later_plugin_are_ignored() {
    let request = r#"{"version": 2, "replay": "order.txt", "tests": [{"id": "t.py::a", "x": 1}, {"id": "t.py::b"}]}"#;
    let (code, reply) = order(request);
    let reply: Value = serde_json::from_str(&reply).unwrap();
    assert_eq!(code, Some(0));
    assert_eq!([&reply["version"], &reply["order"], &reply["unchanged"]], [&json!(2), &json!([1, 0]), &json!(false)]);
}

#[test]
fn a_later_or_malformed_request_is_refused_by_name() {
    for (request, cause) in [(r#"{"version": 3}"#, "protocol 3"), (r#"{"version": 2}"#, "`tests`"), ("", "malformed")] {
        let (code, said) = order(request);
        assert!(code == Some(2) && said.contains(cause), "{said}");
    }
}
