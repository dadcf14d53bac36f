//! Recordings on disk, and the import of Java logs. Every log here is invented.

use std::fs;

use rtp_trace::calls::{Call, Error, Imported, Language, Outcome, Recording, Secrets, Value, import_log};

const RATE: &str = r#"{"language":"python","module":"tax","name":"rate","file":"tax.py","arguments":[{"name":"x","position":0,"value":{"tuple":[{"float":"inf"},{"bytes":"a\u00ff"}]}}],"outcome":{"returned":"null"}}"#;
const ADD: &str = r#"{"language":"python","module":"cart","class":"Cart","name":"add","file":"cart.py","later":1}"#;

fn file(lines: &[&str]) -> String {
    format!("{{\"format\":1}}\n{}\n", lines.join("\n"))
}

fn shown(recording: &Recording) -> Vec<String> {
    recording.calls().map(Call::to_string).collect()
}

#[test]
fn a_file_gains_only_new_calls_and_keeps_fields_of_later_versions() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    fs::write(&path, file(&[ADD])).unwrap();
    assert_eq!(Recording::parse(&file(&[RATE, ADD, RATE])).unwrap().add_to(&path).unwrap(), 1);
    assert!(fs::read_to_string(&path).unwrap().contains(ADD));
    let recording = Recording::load(&path).unwrap();
    assert_eq!(shown(&recording), ["Cart.add()", r#"rate(x=(inf, b"a\xff")) -> None"#]);
    assert_eq!(recording.of_function("cart.py", "Cart.add").count(), 1);
    assert_eq!(recording.of_function("cart.py", "add").count(), 0);
}

#[test]
fn a_line_that_was_cut_off_is_dropped_and_the_rest_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    for end in 1..RATE.len() {
        fs::write(&path, file(&[ADD]) + &RATE[..end]).unwrap();
        assert_eq!(shown(&Recording::load(&path).unwrap()), ["Cart.add()"]);
    }
    Recording::parse(&file(&[RATE])).unwrap().add_to(&path).unwrap();
    assert_eq!(Recording::load(&path).unwrap().calls().count(), 2);
}

#[test]
fn a_file_that_is_newer_or_something_else_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    for text in ["{\"format\":2}\n", "my notes\n{\"a\":", &file(&["{}", ADD])] {
        fs::write(&path, text).unwrap();
        let error = Recording::parse(&file(&[RATE])).unwrap().add_to(&path).unwrap_err();
        assert_eq!(matches!(error, Error::NewerFormat { found: 2, .. }), text.contains('2'), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn an_editor_s_line_ends_and_mark_change_nothing() {
    let clean = file(&[RATE, ADD]);
    let saved = |text: &str| format!("\u{feff}{}\r\n\r\n", text.replace('\n', "  \r\n"));
    assert_eq!(shown(&Recording::parse(&saved(&clean)).unwrap()), shown(&Recording::parse(&clean).unwrap()));
    assert!(import(&saved(&shop())).recording().calls().eq(import(&shop()).recording().calls()));
}

fn value(name: &str, class: &str, more: &str, object: &str) -> String {
    format!(
        "{{\n    hash: 1a,\n    name: {name},\n    type: {class},\n{more}    object: {object},\n    fields: [],\n}}"
    )
}

fn text(name: &str, index: usize, text: &str) -> String {
    value(name, "java.lang.String", &format!("    index: {index},\n"), &format!("\"{text}\""))
}

fn void() -> String {
    value("null", "org.openjdk.btrace.core.types.AnyType$1", "", "AnyType$1@1a")
}

fn import(log: &str) -> Imported {
    import_log(log.as_bytes(), None, &Secrets::default())
}

fn skipped(imported: &Imported) -> Vec<String> {
    imported.skipped().iter().map(ToString::to_string).collect()
}

fn shop() -> String {
    let (city, size) = (text("city", 0, "Oslo"), value("null", "java.lang.Integer", "", "3"));
    let (second, found) = (text("null", 1, "tea"), text("null", 0, "green tea"));
    format!(
        "### BTrace Log: 01/02/2026, 10:00\n\n\
         public java.lang.String shop.Shop#find(shop.Shelf, java.lang.String, shop.User):{{\n\
         Args: [{second}, ]\n\nFields: [{city}, ]\n\n\
         interface int java.util.List#size[4f]\nArgs: []\nCallback: {size}\n\n\
         virtual java.lang.Object [Lshop.Kind;#clone[6d]\n\
         virtual void shop.Shop$Log#note[5e]\nArgs: []\n \
         void shop.Shop$Log#note:{{\nArgs: []\nReturn: {}\n\n\
         Return: {found}\n\n}}:\n",
        void()
    )
}

#[test]
fn the_newer_dialect_has_callees_and_gaps_for_null() {
    let imported = import(&shop());
    assert_eq!(skipped(&imported), [""; 0]);
    let [find] = imported.recording().named("find") else { panic!("one call") };
    assert_eq!(find.to_string(), r#"Shop.find(null, "tea", null) -> "green tea""#);
    assert_eq!((find.module(), find.ancestors()), ("shop", &["shop.Shop".to_owned()][..]));
    assert_eq!(find.receiver().unwrap().render(Language::Java), r#"Shop{city: "Oslo"}"#);
    assert_eq!(
        find.nested().iter().map(Call::to_string).collect::<Vec<_>>(),
        ["List.size() -> 3", "Object.clone()", "Shop.Log.note()"]
    );
    assert_eq!(imported.recording().named("note")[0].outcome(), &Outcome::Void);
    assert!(imported.recording().named("size").is_empty());
}

#[test]
fn the_older_dialect_has_no_types() {
    let name = value("null", "java.lang.String", "", "\"Ada\"");
    let log = format!(
        "shop.User.<init>:{{\nArgs: [{name}, ]\n\nReturn: {}\n\n}}:\nshop.User.getCity:{{\nArgs: []\nReturn: \n\n}}:\n",
        void()
    );
    assert_eq!(shown(import(&log).recording()), [r#"User.<init>("Ada")"#, "User.getCity() -> null"]);
}

#[test]
fn text_may_look_like_the_log_around_it() {
    let tricky = "one,\n}\n\n    fields: two\n}:";
    let printed = value("null", "shop.Box", "", "class Box {\n    name: a,\n},\n    }\n}");
    let log = format!("shop.Shop.put:{{\nArgs: [{}, {printed}, ]\n}}:\n", text("null", 0, tricky));
    let imported = import(&log);
    assert_eq!(skipped(&imported), [""; 0]);
    let [first, second] = imported.recording().named("put")[0].arguments() else { panic!("two arguments") };
    assert_eq!(first.value(), &Value::Str(tricky.to_owned()));
    assert!(matches!(second.value(), Value::Object(object) if object.text().unwrap().ends_with("},\n    }\n}")));
}

#[test]
fn a_call_that_threw_does_not_take_its_caller_s_result() {
    let log = format!(
        "public java.lang.String a.B#outer:{{\nArgs: []\npublic void a.B#inner:{{\nArgs: []\n\
         [BTRACE WARN] something\nstray\nReturn: {}\n}}:\n}}:\n",
        text("null", 0, "caught")
    );
    let imported = import(&log);
    assert_eq!(shown(imported.recording()), ["B.inner()", r#"B.outer() -> "caught""#]);
    let expected = [
        "entries that belong to no call: 1, the first at line 16",
        "lines not understood: 1, the first at line 6",
        "results of calls that never end: 1, the first at line 3",
        "warnings of the agent: 1, the first at line 5",
    ];
    assert_eq!(skipped(&imported), expected);
}

#[test]
fn a_log_cut_anywhere_gives_no_wrong_value_and_spares_the_next_log() {
    let log = shop();
    let whole = import(&log).recording().named("find")[0].clone();
    let (start, end) = (log.find("Args").unwrap(), log.rfind("\n}\n").unwrap());
    for cut in start..end {
        let imported = import(&log[..cut]);
        let find = &imported.recording().named("find")[0];
        assert!(!imported.skipped().is_empty());
        assert!(find.arguments().is_empty() || find.arguments() == whole.arguments(), "{cut}: {find}");
        assert_eq!(find.outcome(), &Outcome::Unknown, "{cut}");
        assert!(import(&format!("{}{log}", &log[..cut])).recording().named("find").contains(&whole), "{cut}");
    }
}

#[test]
fn calls_that_never_end_do_not_pile_up() {
    let imported = import(&"a.B.down:{\n".repeat(5_000));
    assert_eq!(imported.calls_read(), 5_000);
    assert_eq!(skipped(&imported), ["results of calls that never end: 5000, the first at line 1"]);
}

#[test]
fn pooled_objects_are_plain_trees() {
    let pool = tempfile::tempdir().unwrap();
    let deep = format!("{}x{}", "<a>".repeat(50_000), "</a>".repeat(50_000));
    let files = [
        (
            "1.xml",
            "<shop.User><city>A &amp; B</city><age class=\"int\">4</age><tags><string>x</string></tags></shop.User>",
        ),
        ("2.json", r#"{"list":[{"shop.Tag":[{"name":"a"},{"name":"b"}]}]}"#),
        ("3.xml", "<map><entry><string>k</string><local-date>2026-01-02</local-date></entry></map>"),
        ("4.xml", ""),
        ("5.xml", &deep),
    ];
    files.iter().for_each(|(name, text)| fs::write(pool.path().join(name), text).unwrap());
    let pooled = |hash| value("null", "shop.Thing", "    serialized: true,\n", "shop.Thing@1a").replacen("1a", hash, 1);
    let arguments = ["1", "2", "3", "4", "5", "./1"].map(pooled).join(", ");
    let log = format!("a.B.c:{{\nArgs: [{arguments}, ]\n}}:\n");
    let imported = import_log(log.as_bytes(), Some(pool.path()), &Secrets::default());
    let arguments = imported.recording().named("c")[0].arguments();
    let expected = [
        r#"User{city: "A & B", age: 4, tags: ["x"]}"#,
        r#"[Tag{name: "a"}, Tag{name: "b"}]"#,
        r#"{"k": local-date("2026-01-02")}"#,
        "Thing{...}",
        "a{a: Object{a: Object{a: Object{a: Object{...}}}}}",
        "Thing{...}",
    ];
    assert_eq!(arguments.iter().map(|argument| argument.value().render(Language::Java)).collect::<Vec<_>>(), expected);
    assert_eq!(imported.skipped().len(), 2, "{:?}", imported.skipped());
}

#[test]
fn secrets_in_a_log_are_redacted() {
    let call = |name: &str, arguments: &[&str]| {
        let values: Vec<_> = arguments.iter().enumerate().map(|(index, word)| text("null", index, word)).collect();
        format!("a.B.{name}:{{\nArgs: [{}, ]\n}}:\n", values.join(", "))
    };
    let log = [
        call("check", &["is it swordfish?", "visible"]),
        call("connect", &["db://ada:pw@db.example/shop", "ACME-1234"]),
        call("header", &["X-APIKey", "k1"]),
        call("setIban", &["NO93"]),
        call("setPassword", &["swordfish"]),
        call("tokenize", &["words"]),
    ];
    let secrets = Secrets::new(&["iban".to_owned()], &[r"ACME-\d+".to_owned()]).unwrap();
    let expected = [
        r#"B.check(<redacted>, "visible")"#,
        "B.connect(<redacted>, <redacted>)",
        r#"B.header("X-APIKey", <redacted>)"#,
        "B.setIban(<redacted>)",
        "B.setPassword(<redacted>)",
        r#"B.tokenize("words")"#,
    ];
    assert_eq!(shown(import_log(log.concat().as_bytes(), None, &secrets).recording()), expected);
    assert!(Secrets::new(&[], &["(".to_owned()]).unwrap_err().to_string().contains("`(`"));
}
