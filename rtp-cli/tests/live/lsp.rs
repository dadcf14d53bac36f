//! `rtp lsp`, as an editor speaks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::{PATIENCE, Repo, examples, has, wait_for};

pub struct Editor {
    pub server: Child,
    messages: Receiver<Value>,
    /// What arrived while another message was waited for.
    pub backlog: Vec<Value>,
    root: String,
    requests: u32,
}

impl Editor {
    /// The server starts in another folder, and learns of the project from the editor.
    fn connect(repo: &Repo, capabilities: Value) -> (Self, Value) {
        let mut command = repo.rtp("lsp");
        command.env("PYTHONPATH", repo.root.join("slow"));
        let mut server =
            command.current_dir(repo.beside("tmp")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || -> Option<()> {
            loop {
                let header: Vec<_> =
                    (&mut output).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let mut body = vec![0; header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?];
                output.read_exact(&mut body).ok()?;
                sender.send(serde_json::from_slice(&body).ok()?).ok()?;
            }
        });
        let path = repo.root.to_str().unwrap().trim_start_matches(r"\\?\").replace('\\', "/");
        let root = format!("file:///{}", path.trim_start_matches('/').replace(' ', "%20").replace('ö', "%C3%B6"));
        let mut editor = Self { server, messages, backlog: Vec::new(), root, requests: 0 };
        let id = editor.send("initialize", json!({ "rootUri": editor.root, "capabilities": capabilities }));
        let answer = editor.answer(id);
        (editor, answer)
    }

    pub fn start(repo: &Repo) -> Self {
        let documents = json!({
            "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } },
            "hover": { "contentFormat": ["markdown", "plaintext"] },
            "publishDiagnostics": { "relatedInformation": true },
        });
        Self::start_with(
            repo,
            json!({ "workspace": { "codeLens": { "refreshSupport": true } }, "textDocument": documents }),
        )
    }

    pub fn start_with(repo: &Repo, capabilities: Value) -> Self {
        let (mut editor, answer) = Self::connect(repo, capabilities);
        assert_eq!(answer["result"]["capabilities"]["positionEncoding"], "utf-16", "{answer}");
        editor.notify("initialized", json!({}));
        editor
    }

    fn write(&mut self, message: Value) {
        let body = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(framed.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    pub fn send(&mut self, method: &str, params: Value) -> u32 {
        self.requests += 1;
        self.write(json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }));
        self.requests
    }

    #[track_caller]
    pub fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.backlog.iter().position(&is_wanted) {
                return self.backlog.remove(at);
            }
            let message = self.messages.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("only {:#?}", self.backlog));
            self.backlog.push(message);
        }
    }

    fn answer(&mut self, id: u32) -> Value {
        self.next(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let answer = self.answer(id);
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].clone()
    }

    pub fn uri(&self, path: &str) -> String {
        format!("{}/{path}", self.root)
    }

    pub fn open(&mut self, path: &str, text: &str) {
        let document = json!({ "uri": self.uri(path), "languageId": "python", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, path: &str, text: &str) {
        let document = json!({ "uri": self.uri(path), "version": 2 });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
    }

    pub fn lenses(&mut self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.ask("textDocument/codeLens", json!({ "textDocument": { "uri": self.uri(path) } })))
            .unwrap()
    }

    pub fn hover(&mut self, path: &str, line: u32, character: u32) -> Value {
        let position = json!({ "line": line, "character": character });
        self.ask("textDocument/hover", json!({ "textDocument": { "uri": self.uri(path) }, "position": position }))
    }

    fn best(&mut self) -> Value {
        self.ask("rtp/ranking", json!({ "top": 1 }))["tests"][0]["id"].clone()
    }

    pub fn diagnostics(&mut self, path: &str) -> Value {
        let uri = self.uri(path);
        self.next(|message| message["params"]["uri"] == uri)["params"]["diagnostics"].clone()
    }

    /// The message that ends a run, past any warnings.
    pub fn counts(&mut self) -> Value {
        std::iter::repeat_with(|| self.shown()).find(|text| text.as_str().unwrap().contains(" passed, ")).unwrap()
    }

    pub fn shown(&mut self) -> Value {
        self.next(|message| message["method"] == "window/showMessage")["params"]["message"].clone()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

const BOTH: &str = "def total(prices):\n    return sum(prices)\n\n@(lambda levy: levy)\ndef levy(amount):\n    return amount * 2\n\ndef idle():\n    pass\n";

#[test]
fn each_changed_definition_has_its_own_tests_before_any_save() {
    let repo = Repo::shop(&format!("\n--- shop/cart.py\n{BOTH}\n--- shop/tax.py\nfrom shop.cart import levy"));
    repo.git("commit -q --allow-empty -m nothing");
    let mut editor = Editor::start(&repo);
    let saved = repo.read("shop/cart.py");
    editor.open("shop/cart.py", &saved.replace('\n', "\r\n"));
    assert_eq!(editor.lenses("shop/cart.py"), [] as [Value; 0]);

    editor.change("shop/cart.py", &saved.replace("* 2", "* 3").replace("sum(", "max("));
    let lenses = editor.lenses("shop/cart.py");
    assert_eq!(Vec::from_iter(lenses.iter().map(|lens| lens["range"].clone())), [range(0, 4, 9), range(4, 4, 8)]);
    assert_eq!(lenses[0]["command"]["title"], "Run test_total, test_empty, test_levy");
    assert_eq!(lenses[1]["command"]["arguments"][0], "tests/test_tax.py::test_levy");

    let place = json!({ "textDocument": { "uri": editor.uri("shop/cart.py") }, "range": range(5, 0, 0), "context": { "diagnostics": [] } });
    let actions = editor.ask("textDocument/codeAction", place);
    assert_eq!(actions, json!([{ "title": lenses[1]["command"]["title"], "command": lenses[1]["command"] }]));

    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("shop/cart.py") } }));
    assert_eq!(editor.lenses("shop/cart.py"), [] as [Value; 0]);
}

#[test]
fn the_ranking_follows_buffers_the_disk_and_commits() {
    let repo = Repo::shop("");
    repo.edit("shop/tax.py", "* 2", "* 3");
    let mut editor = Editor::start(&repo);
    let ranking = editor.ask("rtp/ranking", json!({ "explain": true }));
    assert_eq!((&ranking["version"], &ranking["total"], &ranking["scorer"]), (&json!(1), &json!(3), &json!("auto")));
    let best = &ranking["tests"][0];
    assert_eq!(
        (&best["id"], &best["location"]["uri"]),
        (&json!("tests/test_tax.py::test_levy"), &json!(editor.uri("tests/test_tax.py")))
    );
    assert!(best["location"]["range"]["start"]["line"] == 2 && best["reasons"][0].is_string(), "{best}");

    repo.git("commit -qam rate");
    has(editor.ask("rtp/ranking", Value::Null)["change"].as_str().unwrap(), &["the last commit"]);
    repo.edit("shop/cart.py", "sum(", "max(");
    editor.next(|message| message["method"] == "workspace/codeLens/refresh");
    assert_eq!(editor.best(), "tests/test_cart.py::test_total");
    editor.open("tests/test_unsaved.py", "def test_unsaved():\n    pass\n");
    assert_eq!(editor.ask("rtp/ranking", json!({ "top": 0 }))["total"], 4);
}

#[test]
fn failures_come_back_as_diagnostics_and_go_with_a_save() {
    let repo = Repo::shop("");
    repo.save("shop/tax.py", "def levy(amount):\n    return {'😀': 1}[amount]  \n");
    let mut editor = Editor::start(&repo);
    let command = editor.lenses("shop/tax.py")[0]["command"].clone();
    editor.ask("workspace/executeCommand", command.clone());
    let in_test = editor.diagnostics("tests/test_tax.py");
    assert_eq!(
        (&in_test[0]["range"], &in_test[0]["message"]),
        (&range(3, 4, 23), &json!("tests/test_tax.py::test_levy failed: KeyError: 2"))
    );
    assert_eq!(editor.diagnostics("shop/tax.py")[0]["range"], range(1, 4, 28));
    assert_eq!(editor.shown(), "rtp: 2 passed, 1 failed, 0 skipped");

    repo.save("shop/tax.py", "def levy(amount):\n    return amount + 2\n");
    assert_eq!(editor.diagnostics("tests/test_tax.py"), json!([]));
    editor.open("shop/tax.py", "def levy(amount):\n    return None\n");
    editor.ask("workspace/executeCommand", command);
    has(editor.shown().as_str().unwrap(), &["shop/tax.py is not saved"]);
    assert_eq!(editor.shown(), "rtp: 3 passed, 0 failed, 0 skipped");

    editor.ask("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
    assert!(repo.beside("tmp").read_dir().unwrap().next().is_none());
}

#[test]
fn a_passing_run_names_a_changed_file_that_no_test_is_related_to() {
    let repo = Repo::shop("\n--- rates.csv\n1");
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    repo.save("rates.csv", "2\n");
    let mut editor = Editor::start(&repo);
    let command = editor.lenses("shop/tax.py")[0]["command"].clone();
    editor.ask("workspace/executeCommand", command);
    assert_eq!(editor.shown(), "rtp: unrelated to any test, so one that was left out may notice the change: rates.csv");
    has(editor.shown().as_str().unwrap(), &["passed, 0 failed"]);
}

#[test]
fn hover_shows_examples_at_utf16_positions() {
    let repo = Repo::shop(&format!("{}{}", examples::SOURCES, examples::CALLS));
    let mut editor = Editor::start(&repo);
    editor
        .open("shop/new.py", "from shop import tax\nprint('😀😀😀é', tax.levy(1), é𝐱)\ndef é𝐱(): return tax.unused\n");
    editor.open("README.md", &repo.read("README.md").replace("(7)", "(77)"));
    let hover = editor.hover("shop/new.py", 1, 21);
    assert_eq!(hover["range"], range(1, 21, 25));
    let parts = [
        "```python\nlevy(amount=21) -> 42\n```",
        "**doctest** ` shop/tax.py:4 `",
        "assert levy(2) == 4",
        "````python\nprint(levy(77), \"```\")\n````",
    ];
    has(hover["contents"]["value"].as_str().unwrap(), &parts);
    assert_eq!(editor.hover("shop/new.py", 1, 24), hover);
    assert_eq!(editor.hover("shop/tax.py", 0, 5)["contents"], hover["contents"]);
    // A dot, a bracket, half a surrogate pair, an unused function, and places past the end.
    for (line, character) in [(1, 20), (1, 25), (1, 8), (2, 22), (1, 9999), (9999, 0)] {
        assert_eq!(editor.hover("shop/new.py", line, character), Value::Null, "{line}:{character}");
    }
    assert_eq!(editor.lenses("shop/new.py").last().unwrap()["range"], range(2, 4, 7));
    assert_eq!(editor.hover("../elsewhere.py", 0, 0), Value::Null);
}

#[test]
#[cfg(unix)]
fn stale_and_cancelled_requests_are_answered_while_the_server_is_busy() {
    // The server waits for this interpreter's answer until it is let go.
    let repo = Repo::shop(
        "\n--- slow/sitecustomize.py\nimport os, time\nwhile os.path.exists(os.environ['OUTSIDE'] + '/hold'): time.sleep(0.02)",
    );
    std::fs::write(repo.beside("hold"), "").unwrap();
    let mut editor = Editor::start(&repo);
    let run = editor
        .send("workspace/executeCommand", json!({ "command": "rtp.runTests", "arguments": ["tests/test_tax.py"] }));
    let (cancelled, stale) = (editor.send("rtp/ranking", json!({})), editor.send("rtp/ranking", json!({})));
    editor.notify("$/cancelRequest", json!({ "id": cancelled }));
    assert_eq!(editor.answer(cancelled)["error"]["code"], -32800);
    editor.change("shop/tax.py", "def levy(amount):\n    return 0\n");
    assert_eq!(editor.answer(stale)["error"]["code"], -32801);
    std::fs::remove_file(repo.beside("hold")).unwrap();
    assert!(editor.answer(run)["error"].is_null());
    editor.best();
    assert!(editor.backlog.iter().all(|message| message["method"].is_string()), "answered twice: {:?}", editor.backlog);
}

#[test]
fn bad_requests_and_settings_are_refused_with_their_cause() {
    let repo = Repo::shop("");
    let mut editor = Editor::start(&repo);
    editor.notify("textDocument/didOpen", json!(7));
    editor.notify("$/cancelRequest", json!([]));
    for (method, params, code) in [
        ("rtp/nonsense", json!({}), -32601),
        ("rtp/ranking", json!({ "top": -1 }), -32602),
        ("textDocument/hover", json!({}), -32602),
        ("workspace/executeCommand", json!({ "command": "other" }), -32602),
    ] {
        let id = editor.send(method, params);
        assert_eq!(editor.answer(id)["error"]["code"], code, "{method}");
    }
    drop(editor.server.stdin.take());
    wait_for(|| editor.server.try_wait().unwrap().is_some());

    repo.save("rtp.toml", "nonsense = 1\n");
    has(Editor::connect(&repo, json!({})).1["error"]["message"].as_str().unwrap(), &["rtp.toml", "nonsense"]);
}
