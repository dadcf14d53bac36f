//! What ends `rtp lsp`, and what must not.

use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lsp::Editor;
use crate::{Repo, wait_for};

impl Editor {
    fn write_bytes(&mut self, header: &str, body: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(&[header.as_bytes(), b"\r\n\r\n", body].concat()).unwrap();
    }

    /// The id and the code of the next answer.
    fn refusal(&mut self) -> (Value, Value) {
        let answer = self.next(|message| message["method"].is_null());
        (answer.get("id").unwrap().clone(), answer["error"]["code"].clone())
    }

    /// The bound leaves room for a busy machine.
    #[track_caller]
    fn exits_promptly(&mut self) -> Option<i32> {
        let started = Instant::now();
        wait_for(|| {
            assert!(started.elapsed() < Duration::from_secs(15), "the server is still running");
            self.server.try_wait().unwrap().is_some()
        });
        self.server.wait().unwrap().code()
    }
}

#[test]
fn a_message_that_cannot_be_parsed_is_refused_and_the_server_goes_on() {
    let repo = Repo::shop("");
    let mut editor = Editor::start(&repo);
    let (parse_error, invalid_request) = (-32700, -32600);
    let too_deep = "[".repeat(10_000);
    let messages: [(&[u8], Value, i32); 10] = [
        (b"{not json", Value::Null, parse_error),
        (b"", Value::Null, parse_error),
        (b"{\"method\":\"\xff\"}", Value::Null, parse_error),
        (br#"{"method":"half of a pair \ud800"}"#, Value::Null, parse_error),
        (too_deep.as_bytes(), Value::Null, parse_error),
        (b"7", Value::Null, invalid_request),
        (b"{}", Value::Null, invalid_request),
        (br#"["exit"]"#, Value::Null, invalid_request),
        (br#"{"id":1.5,"method":"exit"}"#, Value::Null, invalid_request),
        (br#"{"id":"mine","method":7}"#, json!("mine"), invalid_request),
    ];
    for (body, id, code) in messages {
        editor.write_bytes(&format!("Content-Length: {}", body.len()), body);
        assert_eq!(editor.refusal(), (id, json!(code)), "{}", String::from_utf8_lossy(body));
    }

    let response = br#"{"id":null,"error":{"code":-32700,"message":"a response gets no answer"}}"#;
    editor.write_bytes(&format!("Content-Length: {}", response.len()), response);
    editor.write_bytes("Content-Length: many", b"{}");
    editor.write_bytes("no header", b"\xff");
    editor.write_bytes("Content-Length: 3", br#"{"method":"longer than it says"}"#);
    assert_eq!(editor.refusal(), (Value::Null, json!(parse_error)));

    assert_eq!(editor.ask("rtp/ranking", json!({}))["tests"].as_array().unwrap().len(), 3);
    editor.ask("shutdown", Value::Null);
    assert!(editor.backlog.iter().all(|message| message["method"].is_string()), "{:?}", editor.backlog);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.exits_promptly(), Some(0));
}

#[test]
#[cfg(unix)]
fn a_server_that_waits_for_an_interpreter_ends_on_a_signal_or_when_its_input_closes() {
    // Every interpreter hangs at its start, for as long as the test's folder is there.
    let repo = Repo::shop(
        "\n--- slow/sitecustomize.py\nimport os, time\nopen(os.environ['OUTSIDE'] + '/log', 'w').close()\n\
         while os.path.exists(os.environ['OUTSIDE']): time.sleep(0.1)",
    );
    for signal in [Some(libc::SIGTERM), Some(libc::SIGHUP), None] {
        let mut editor = Editor::start(&repo);
        editor
            .send("workspace/executeCommand", json!({ "command": "rtp.runTests", "arguments": ["tests/test_tax.py"] }));
        wait_for(|| std::fs::remove_file(repo.beside("log")).is_ok());
        match signal {
            // SAFETY: it takes no pointers.
            Some(signal) => assert_eq!(unsafe { libc::kill(editor.server.id() as i32, signal) }, 0),
            None => drop(editor.server.stdin.take()),
        }
        assert_ne!(editor.exits_promptly(), Some(0));
    }
}
