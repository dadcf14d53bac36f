//! `rtp record`: the real binary, on real Python programs.

#[path = "../../rtp-mutate/tests/common/mod.rs"]
mod common;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use rtp::trace::calls::{Call, Language, Recording};
use tempfile::TempDir;

fn rtp(root: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rtp"));
    command.args(["record", "--repo", "."]).args(arguments).current_dir(root);
    command.env_remove("RTP_DIR").env_remove("PYTHONPATH").env("NO_COLOR", "1");
    command
}

fn stored(root: &Path) -> Recording {
    Recording::load(&root.join(".rtp/calls.jsonl")).unwrap()
}

fn stderr(done: &Output) -> String {
    String::from_utf8_lossy(&done.stderr).into_owned()
}

/// Records the fixture's `main.py`, which must succeed without a warning.
fn record(fixture: &str, options: &[&str]) -> (TempDir, Recording) {
    let root = common::project(fixture);
    let done = rtp(root.path(), options).args(["--", &common::python(), "main.py"]).output().unwrap();
    assert!(done.status.success() && !stderr(&done).contains("warning"), "{}", stderr(&done));
    let recording = stored(root.path());
    (root, recording)
}

fn shown<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Vec<String> {
    calls.into_iter().map(Call::to_string).collect()
}

#[test]
fn a_call_has_its_class_receiver_arguments_outcome_and_callees() {
    let fixture = r#"
--- shop/cart.py
class Base:
    def add(self, isbn, *more, copies=1, **notes):
        self.lines = [check(isbn)]
        return len(self.lines)
    @classmethod
    def empty(cls, owner): return None
class Cart(Base):
    def __init__(self): self.lines = []
def check(isbn):
    try:
        return int(isbn)
    finally:
        isbn = None
--- main.py
from shop.cart import Cart
Cart().add("978", 2.5, gift={"to": (b"Ada", None)})
Cart.empty(True)
try: Cart().add("x")
except ValueError: pass"#;
    let (_root, recording) = record(fixture, &[]);
    let [added, refused] = recording.named("add") else { panic!("two calls") };
    assert_eq!(added.to_string(), r#"Base.add(isbn="978", 2.5, copies=1, gift={"to": (b"Ada", None)}) -> 1"#);
    let positions: Vec<_> = added.arguments().iter().map(|argument| argument.position()).collect();
    assert_eq!(positions, [Some(0), Some(1), None, None]);
    assert_eq!((added.module(), added.file()), ("shop.cart", Some("shop/cart.py")));
    assert_eq!(added.ancestors(), ["shop.cart.Cart", "shop.cart.Base"]);
    assert_eq!(added.receiver().unwrap().render(Language::Python), "Cart{lines: []}");
    assert_eq!(shown(added.nested()), [r#"check(isbn="978") -> 978"#]);
    assert!(refused.nested()[0].to_string().starts_with(r#"check(isbn="x") raised ValueError("invalid literal"#));
    assert_eq!(shown(recording.named("empty")), ["Base.empty(owner=True) -> None"]);
}

#[test]
fn threads_processes_coroutines_and_generators_are_recorded() {
    let fixture = r#"
--- work.py
import asyncio
def do(where): return where
async def wait(n):
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    return 1 // n
async def both(): await asyncio.gather(wait(1), wait(0), return_exceptions=True)
def count(n):
    while n:
        n -= 1
        yield n
--- main.py
import asyncio, multiprocessing, subprocess, sys, threading, work
if __name__ == "__main__":
    for kind in threading.Thread, multiprocessing.Process:
        worker = kind(target=work.do, args=(kind.__name__,))
        worker.start()
        worker.join()
    subprocess.check_call([sys.executable, "-c", "import work; work.do('child')"])
    asyncio.run(work.both())
    list(work.count(3))"#;
    let (_root, recording) = record(fixture, &[]);
    let mut done = shown(recording.named("do"));
    done.sort();
    assert_eq!(done, ["Process", "Thread", "child"].map(|place| format!("do(where={place:?}) -> {place:?}")));
    let waits = shown(recording.named("wait"));
    assert!(waits.len() == 2 && waits[0] == "wait(n=1) -> 1" && waits[1].contains("raised ZeroDiv"), "{waits:?}");
    assert_eq!(shown(recording.named("count")), ["count(n=3)"]);
}

#[test]
fn none_of_the_user_s_special_methods_or_properties_run() {
    let fixture = r#"
--- test_traps.py
import datetime, enum, os
def sprung(*_): os._exit(9)
NAMES = "repr str len iter eq hash bool getattr getattribute getitem index".split()
TRAPS = {"__%s__" % name: sprung for name in NAMES}
Meta = type("Meta", (type,), dict(TRAPS, __getattribute__=type.__getattribute__, __getattr__=None))
def trap(base, *arguments, **more):
    return Meta("Trap", (base,), dict(TRAPS, items=sprung, __class__=property(sprung), **more))(*arguments)
plain = trap(object, __slots__=("size", "unset"), weight=property(sprung))
object.__setattr__(plain, "size", 3)
zone = type("Zone", (datetime.tzinfo,), {"utcoffset": sprung})()
values = [
    plain, trap(object, __dict__=property(sprung)), trap(dict, {"a": 1}), trap(list, [2]), trap(str, "s"),
    trap(int), trap(ValueError, "why"), datetime.datetime(2026, 1, 2, tzinfo=zone), enum.Enum("Tea", "GREEN").GREEN,
    2**70, "\ud800",
]
--- main.py
import test_traps
def take(value): pass
for value in test_traps.values: take(value)"#;
    let (_root, recording) = record(fixture, &[]);
    let taken = recording.named("take").iter().map(|call| call.arguments()[0].value().render(Language::Python));
    let expected = [
        "Trap{size: 3}",
        "Trap{...}",
        r#"Trap{<items>: {"a": 1}}"#,
        "Trap{<items>: [2]}",
        r#"Trap("s")"#,
        r#"Trap("why")"#,
        r#"datetime("2026-01-02 00:00:00")"#,
        r#"Tea("GREEN")"#,
        r#"int("1180591620717411303424")"#,
        "str{...}",
    ];
    assert_eq!(taken.collect::<Vec<_>>(), expected);
}

#[test]
fn samples_sizes_and_depth_are_bounded() {
    let fixture = r#"
--- main.py
def hot(n): return n
def big(text, items, cycle): pass
for n in range(50000): hot(n)
cycle = []
cycle.append(cycle)
big("x" * 10**6, list(range(10**5)), cycle)"#;
    let (root, recording) = record(fixture, &["--samples", "20"]);
    let hot = shown(recording.named("hot"));
    assert!(hot.len() == 20 && hot[0] == "hot(n=0) -> 0" && hot[19] != "hot(n=19) -> 19", "{hot:?}");
    assert!(recording.named("big")[0].arguments().iter().all(|argument| !argument.value().is_literal()));
    assert!(fs::metadata(root.path().join(".rtp/calls.jsonl")).unwrap().len() < 8_000);
}

#[test]
fn secrets_never_reach_the_recording() {
    let fixture = r#"
--- rtp.toml
[record]
secret-names = ["iban"]
secret-patterns = ['ACME-\d+']
--- main.py
class User:
    def __init__(self): self.name, self.apiKey = "Ada", "LEAK-1"
def parse(body): return body
def login(user, password, remember_token=True): raise KeyError("bad " + password)
def send(headers, pairs, name, value): pass
def pay(iban, *more): pass
def get_secret(): return "LEAK-7"
parse("pw is LEAK-two")
try: login(User(), "LEAK-two")
except KeyError: pass
send({b"X-Auth-Token": b"LEAK-3"}, [("Cookie", "LEAK-4")], "Authorization", "LEAK-5")
pay("LEAK-6", "ACME-12 LEAK", "db://ada:LEAK@db.example", "x" * 250 + " ghp_" + "LEAK" * 9, "plain")
get_secret()
def sign_in(credentials): parse(credentials["password"])
sign_in({"user": "ada", "password": "LEAK-eight"})
def run(command, env, header): pass
run(["db", "--password", "LEAK-9"], {"PGPASSWORD": "LEAK-10", "API_KEYS": ["LEAK-11"]}, "Cookie: id=LEAK-12")
def check_password(stored, given): pass
check_password("LEAK-13", "LEAK-14")
for n in range(300):
    exec(compile(f"def take_{n}(token): pass\ntake_{n}('token-{n:04}')", __file__, "exec"))
def store(value): pass
def enter(password): store(password)
enter("LEAK-late")"#;
    let (root, recording) = record(fixture, &[]);
    let text = fs::read_to_string(root.path().join(".rtp/calls.jsonl")).unwrap();
    assert!(!text.contains("LEAK") && !text.contains("ghp_"), "{text}");
    let login = r#"login(user=User{name: "Ada", apiKey: <redacted>}, password=<redacted>, remember_token=True) raised"#;
    assert_eq!(shown(recording.named("login")), [format!("{login} KeyError{{...}}")]);
    assert!(recording.named("pay")[0].to_string().ends_with(r#"<redacted>, "plain") -> None"#));
}

#[test]
fn the_program_behaves_as_it_does_alone() {
    let fixture = r#"
--- extra/sitecustomize.py
import sys
sys.customized = True
--- main.py
import sys, threading
from unittest import mock
def shared():
    total, lock = 0, threading.Lock()
    def add(n):
        nonlocal total
        with lock: total += 1
    threads = [threading.Thread(target=lambda: [add(n) for n in range(3000)]) for _ in range(4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    return total
def double(n): return 2 * n
def fail(): raise OSError("the end")
sys.setswitchinterval(1e-5)
print(sys.customized, sys.path, sys.argv, shared(), [name for name in sys.modules if "rtp" in name])
with mock.patch("builtins.repr") as shown, mock.patch("builtins.open") as opened, mock.patch("os.getpid") as asked:
    double(4)
print(shown.mock_calls, opened.mock_calls, asked.mock_calls)
try: fail()
except OSError: sys.exit(7)"#;
    let root = common::project(fixture);
    let mut alone = Command::new(common::python());
    let mut recorded = rtp(root.path(), &["--", &common::python()]);
    let [alone, recorded] = [&mut alone, &mut recorded].map(|command| {
        command.args(["main.py", "--flag"]).current_dir(root.path()).env("PYTHONPATH", "extra").output().unwrap()
    });
    assert_eq!(String::from_utf8_lossy(&recorded.stdout), String::from_utf8_lossy(&alone.stdout));
    assert_eq!((alone.status.code(), recorded.status.code()), (Some(7), Some(7)));
    assert_eq!(shown(stored(root.path()).named("shared")), ["shared() -> 12000"]);
    assert_eq!(shown(stored(root.path()).named("double")), ["double(n=4) -> 8"]);
}

#[cfg(unix)]
#[test]
fn a_server_that_is_stopped_by_a_signal_keeps_its_calls() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    let fixture = r#"
--- main.py
import signal, sys, time
signal.signal(signal.SIGINT, lambda *_: sys.exit(5))
def handle(path): return 200
handle("/home")
print("serving", flush=True)
for _ in range(6000): time.sleep(0.1)"#;
    for (signal, ended) in [("-TERM", (None, Some(15))), ("-INT", (Some(5), None))] {
        let root = common::project(fixture);
        let mut command = rtp(root.path(), &["--", &common::python(), "main.py"]);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Command::new("sh").args(["-c", r#"kill "$@""#, "sh", signal, &server.id().to_string()]).status().unwrap();
        let status = server.wait().unwrap();
        assert_eq!((status.code(), status.signal()), ended);
        assert_eq!(shown(stored(root.path()).named("handle")), [r#"handle(path="/home") -> 200"#]);
    }
}

#[test]
fn a_pytest_run_gives_the_project_s_calls_or_an_installed_package_s() {
    let fixture = r#"
--- tax.py
import shlex
def words(text): return shlex.split(text)
--- test_tax.py
import tax
def test_words(): assert tax.words("a b")"#;
    let root = common::project(fixture);
    let pytest = ["--", &common::python(), "-m", "pytest", "-q"];
    assert!(rtp(root.path(), &pytest).output().unwrap().status.success());
    assert_eq!(shown(stored(root.path()).calls()), [r#"words(text="a b") -> ["a", "b"]"#]);

    let options = ["--include", "shlex", "--output", "held-out.jsonl"];
    assert!(rtp(root.path(), &options).args(pytest).output().unwrap().status.success());
    let held_out = Recording::load(&root.path().join("held-out.jsonl")).unwrap();
    assert!(held_out.calls().all(|call| call.module() == "shlex" && call.file().is_none()));
    assert!(shown(held_out.named("split")).iter().any(|call| call.starts_with(r#"split(s="a b""#)));
    assert_eq!(stored(root.path()).calls().count(), 1);
}

#[test]
fn what_cannot_be_recorded_is_named() {
    let root = common::project("\n--- notes.txt\nmine\n--- main.py\nopen('ran', 'w')");
    let python = common::python();
    let cases: [(&[&str], i32, &str); 6] = [
        (&["--output", "notes.txt", "--", &python, "main.py"], 2, "notes.txt, line 1, is not part of a recording"),
        (&["--", "./missing"], 2, "cannot run `./missing`"),
        (&["--", &python, "-I", "-c", "pass"], 0, "no Python process loaded the recorder"),
        (&["--", &python, "-c", "pass"], 0, "--include"),
        (&["--import", "notes.txt"], 2, "found no calls in notes.txt"),
        (&["--import", "notes.txt", "--pool", "missing"], 2, "the pool missing is not a folder"),
    ];
    for (arguments, code, message) in cases {
        let done = rtp(root.path(), arguments).output().unwrap();
        assert!(done.status.code() == Some(code) && stderr(&done).contains(message), "{}", stderr(&done));
    }
    assert!(!root.path().join("ran").exists());
}

#[test]
fn a_java_log_is_imported_once() {
    let root = tempfile::tempdir().unwrap();
    let trace = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/optician/trace");
    let arguments = ["--import", &format!("{trace}/optician.btrace"), "--pool", &format!("{trace}/pool")];
    for new in ["calls.jsonl: 5", "calls.jsonl: 0"] {
        assert!(stderr(&rtp(root.path(), &arguments).output().unwrap()).contains(new));
    }
    let found = r#"Desk.find("Holt") -> Customer{name: "Mira Holt", eyeColor: "Green", city: "Bergen"}"#;
    assert_eq!(shown(stored(root.path()).named("find")), [found]);
}

#[test]
fn the_command_does_not_get_the_key_of_a_model() {
    let root = common::project("\n--- main.py\nimport os\nprint(os.environ.get('RTP_API_KEY'))");
    let done = rtp(root.path(), &["--", &common::python(), "main.py"]).env("RTP_API_KEY", "made-up").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&done.stdout).trim(), "None", "{}", stderr(&done));
}

#[cfg(unix)]
#[test]
fn the_next_recording_clears_away_the_folder_of_a_killed_one() {
    let (root, temp) = (common::project("\n--- main.py\npass"), TempDir::new().unwrap());
    let record = |program: &str| {
        let mut command = rtp(root.path(), &["--", &common::python(), "-c", program]);
        command.env("TMPDIR", temp.path()).output().unwrap();
        fs::read_dir(temp.path()).unwrap().count()
    };
    assert_eq!(record("import os; os.kill(os.getppid(), 9)"), 1);
    assert_eq!(record("pass"), 0);
}
