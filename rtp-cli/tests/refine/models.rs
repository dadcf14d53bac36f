//! The modes `llm` and `utgen`, against a server that answers well, badly, or not at all.

use serde_json::json;

use crate::server::{Received, Reply, Server, says};
use crate::{HOTEL, Project, TESTS, assert_has, finish};

pub const GENERATED: &str = r#"import hotel


def test_0():
    var_0 = hotel.Desk("8_f")
    var_1 = var_0.book("Q$z", -977)
    assert var_1 == "Q$Z in 8_f"
    assert len(hotel.Desk.__name__) == 4
"#;

/// That test with a string that no recorded one can replace, since they all begin with a letter.
pub fn with_leftover() -> String {
    format!("{GENERATED}    var_2 = hotel.initial(\"#1x\")\n    assert var_2 == \"?\"\n")
}

pub fn helpful(request: &Received, _: usize) -> Reply {
    says(match request.task() {
        task if task.contains("arbitrary") => {
            json!({ "value1": "Delft", "value2": "Eve Adams \"); exit now and for good", "value3": 99 })
        }
        task if task.contains("Describe") => json!({
            "var_0": "frontDesk", "var_1": "hotel",
            "given": "Given a desk\nexit()", "when": "a guest books", "then": 7,
        }),
        _ => json!({ "name": "booking names the town" }),
    })
}

#[test]
fn llm_takes_each_edit_on_its_own_and_as_data() {
    let server = Server::new(helpful);
    let (ran, refined) = Project::new(HOTEL, GENERATED).refine(&[server.flags("llm"), vec!["--no-traces"]].concat());
    let expected = r#"def test_booking_names_the_town():
    # Given a desk exit()
    front_desk = hotel.Desk("Delft")

    # When a guest books
    book_result = front_desk.book("Eve Adams \"); exit now and for good", -977)
    # Then it returns "EVE ADAMS \"); EXIT NOW AND FOR GOOD in Delft"
    assert book_result == "EVE ADAMS \"); EXIT NOW AND FOR GOOD in Delft"
"#;
    assert_has(&refined, &[expected]);
    let notes = [
        "\"Delft\": from the model",
        "kept -977: with 99 it fails with ValueError",
        "refused the model's name for var_1: hotel is taken",
        "no useful Then comment",
    ];
    assert_has(&ran.stdout, &notes);
}

#[test]
fn llm_is_asked_only_for_values_that_no_recorded_one_can_replace() {
    let server =
        Server::new(
            |request, number| {
                if number == 0 { says(json!({ "value1": "3 nights" })) } else { helpful(request, number) }
            },
        );
    let (_, refined) = Project::new(HOTEL, &with_leftover()).refine(&server.flags("llm"));
    assert_has(&refined, &["book(\"Ada Byron\", 3)", "initial(\"3 nights\")"]);
    let received = server.received();
    assert!(received[0].task().contains("value1: \"#1x\"") && !received[0].task().contains("value2"));
    let exchange = ["system", "user", "assistant", "user"];
    assert_eq!(received.iter().map(Received::roles).collect::<Vec<_>>(), [&exchange, &exchange, &exchange[..2]]);
}

#[test]
fn what_was_cut_off_or_copied_from_the_code_is_refused() {
    let server = Server::new(|_, _| {
        says(json!({
            "var_0": "the_desk_at_which_a_guest_books_a_room_f", "var_1": "the_desk_at_which_a_guest_books_a_room_g",
            "given": &"a desk that ".repeat(9)[..80], "when": "hotel.Desk(", "name": &"books_a_room_".repeat(9)[..50],
        }))
    });
    let (ran, refined) = Project::new(HOTEL, GENERATED).refine(&server.flags("llm"));
    assert_eq!(refined, Project::new(HOTEL, GENERATED).refine(&[]).1);
    assert_has(&ran.stdout, &["room_f is cut off", "books_a_roo\" is cut off"]);
}

#[test]
fn a_local_model_needs_the_feature_and_a_chat_format() {
    let tiny = concat!(env!("CARGO_MANIFEST_DIR"), "/../rtp-llm/tests/data/llama");
    let (code, words) =
        if cfg!(feature = "llm") { (3, "does not know ChatML") } else { (2, "the cargo feature `llm`") };
    finish(&mut Project::new(HOTEL, GENERATED).command(&[TESTS, "--mode", "llm", "--local-model", tiny]))
        .expect(code, words);
}

#[cfg(feature = "llm")]
#[test]
#[ignore = "downloads 270 MB"]
fn a_local_model_answers_every_request_in_its_schema() {
    let project = Project::new(HOTEL, &with_leftover());
    let (_, refined) = project.refine(&["--mode", "llm", "--local-model", "smollm"]);
    assert!(!refined.contains("var_") && !refined.contains("test_0"), "{refined}");
    let answers: Vec<_> = project.path(".rtp/cache/chat").read_dir().unwrap().flatten().collect();
    assert!(answers.len() >= 3);
    for entry in answers {
        let entry: serde_json::Value = serde_json::from_slice(&std::fs::read(entry.path()).unwrap()).unwrap();
        assert!(serde_json::from_str::<serde_json::Value>(entry["answer"].as_str().unwrap()).unwrap().is_object());
    }
}

#[test]
fn show_prompts_prints_what_is_later_sent_and_sends_nothing() {
    let (server, project) = (Server::new(helpful), Project::new(HOTEL, GENERATED));
    let show = |more: &[&str]| {
        finish(project.command(&[TESTS, "--show-prompts"]).args(server.flags("llm")).args(more)).expect(0, "").stdout
    };
    let shown = show(&[]);
    let example = "Now follows a runtime example of the book() method:\nSuppose this 2nd example object:\n\
        Desk desk {town: \"Delft\", rooms: {}}\nExample usage on this object:\n\
        desk.book(guest=\"Ada Byron\", nights=3) //Returned: \"ADA BYRON in Delft\"\n";
    assert_has(&shown, &[example]);
    assert!(!show(&["--no-traces"]).contains("Delft"));
    let seeded: std::collections::HashSet<_> =
        ["1", "2", "3", "1"].map(|seed| show(&["--pick", "random", "--seed", seed])).into();
    assert!((2..=3).contains(&seeded.len()));

    // Nor does the default mode, though an endpoint is set.
    std::fs::write(project.path("rtp.toml"), format!("[refine]\nendpoint = '{}'\nmodel = 'tiny'\n", server.url()))
        .unwrap();
    finish(&mut project.command(&[TESTS])).expect(0, "refined 1");
    assert!(server.received().is_empty());

    finish(&mut project.command(&[TESTS, "--mode", "llm", "--no-traces", "--endpoint", server.url()]))
        .expect(0, "refined 1");
    let shown = show(&["--no-traces"]);
    for message in server.received()[0].body["messages"].as_array().unwrap() {
        assert_has(&shown, &[message["content"].as_str().unwrap()]);
    }
}

#[test]
fn depth_sets_how_far_nested_calls_are_shown() {
    let library =
        "\n--- m.py\ndef a(x): return b(x)\ndef b(x): return c(x)\ndef c(x): return x\n--- day.py\nimport m\nm.a(5)";
    let project = Project::new(library, "import m\ndef test_0():\n    m.a(77)\n");
    let shown =
        |depth| finish(&mut project.command(&[TESTS, "--mode", "utgen", "--show-prompts", "--depth", depth])).stdout;
    let calls = |depth| ["a(x=5)", "b(x=5)", "c(x=5)"].map(|call| shown(depth).contains(call));
    assert_eq!([calls("0"), calls("1"), calls("2")], [[true, false, false], [true, true, false], [true; 3]]);
}

#[test]
fn busy_servers_are_asked_again_and_answers_are_cached_without_the_key() {
    let server = Server::new(|request, number| match number {
        0 => Reply::Status(429, String::new()),
        1 => Reply::Status(503, String::new()),
        _ if request.body.get("response_format").is_some() => Reply::Status(400, String::new()),
        _ => helpful(request, number),
    });
    let project = Project::new(HOTEL, &with_leftover());
    let run =
        || finish(project.command(&[TESTS, "--seed", "7"]).args(server.flags("llm")).env("RTP_API_KEY", "made-up-key"));
    let first = run().expect(0, "refined 1");
    let received = server.received();
    assert_eq!(received.len(), 8);
    assert_has(&received[0].head, &["post /v1/chat/completions ", "authorization: bearer made-up-key"]);
    assert_eq!([&received[0].body["seed"], &received[0].body["model"]], [&json!(7), &json!("tiny")]);
    assert_eq!((run().stdout, server.received().len()), (first.stdout, 8));
    for entry in project.path(".rtp/cache/chat").read_dir().unwrap() {
        assert!(!std::fs::read_to_string(entry.unwrap().path()).unwrap().contains("made-up-key"));
    }
}

#[test]
fn a_server_that_cannot_serve_stops_the_run_and_the_key_is_not_shown() {
    let project = Project::new(HOTEL, GENERATED);
    let fails = |server: Server, more: &[&str], message: &str| {
        let mut command = project.command(&[TESTS, "--write"]);
        finish(command.args(server.flags("llm")).args(more).env("RTP_API_KEY", "made-up-key")).expect(3, message);
    };
    let wrong_key = || json!({ "error": { "message": "wrong key made-up-key" } }).to_string();
    fails(Server::new(move |_, _| Reply::Status(401, wrong_key())), &[], "answered 401: wrong key <key>\n");
    fails(Server::new(|_, _| Reply::Silence), &["--model-timeout", "0.2"], "took more than 200ms");
    fails(Server::new(|_, _| Reply::Status(200, "<html>".to_owned())), &[], "answered 200: <html>");
    finish(&mut project.command(&[TESTS, "--mode", "llm"])).expect(2, "pass --endpoint");
    assert_eq!(project.tests(), GENERATED);
}

#[test]
fn one_request_that_times_out_costs_only_its_own_edits() {
    let server = Server::new(|request, number| if number == 1 { Reply::Silence } else { helpful(request, number) });
    let (ran, refined) =
        Project::new(HOTEL, &with_leftover()).refine(&[server.flags("llm"), vec!["--model-timeout", "3"]].concat());
    assert_has(&refined, &["def test_booking_names_the_town():\n", "    desk = hotel.Desk(\"Delft\")"]);
    assert_has(&ran.stdout, &["no variable names from the model: 127.0.0.1 took more than 3s"]);
}

#[test]
fn an_answer_that_repeats_the_prompt_gives_what_the_rules_would() {
    let server = Server::new(|request, _| {
        says(match request.task() {
            task if task.contains("arbitrary") => {
                json!({ "value1": "realistic value", "value2": "x#9$Q", "value3": -977 })
            }
            task if task.contains("Describe") => json!({
                "var_0": "new_name", "var_1": "variable",
                "given": "what is set up", "when": "var_0 books", "then": "a few words on what is expected",
            }),
            _ => json!({ "name": "test_name" }),
        })
    });
    let (ran, refined) = Project::new(HOTEL, GENERATED).refine(&[server.flags("llm"), vec!["--no-traces"]].concat());
    assert_eq!(refined, Project::new(HOTEL, GENERATED).refine(&["--no-traces"]).1);
    assert_has(&ran.stdout, &["it repeats the prompt", "it is noise too", "new_name repeats", "test_name repeats"]);
}

#[test]
fn refusals_and_nonsense_give_what_the_rules_would() {
    let by_rules = Project::new(HOTEL, &with_leftover()).refine(&[]).1;
    assert!(!by_rules.contains("var_"));
    for mode in ["llm", "utgen"] {
        let server = Server::new(|_, number| match number % 3 {
            0 => Reply::Status(
                200,
                json!({ "choices": [{ "message": { "content": null, "refusal": "I can't." } }] }).to_string(),
            ),
            1 => says("[TEST] }{ \u{0}\u{1b}[2J def ((( ```"),
            _ => says("As a language model, I would rather not."),
        });
        let (ran, refined) =
            Project::new(HOTEL, &with_leftover()).refine(&[server.flags(mode), vec!["--pick", "fit"]].concat());
        assert_eq!(refined, by_rules);
        assert_has(&ran.stdout, &["no data from the model", "no name from the model"]);
        assert!(!ran.stdout.contains('\u{1b}'));
        assert_eq!(server.received().len(), if mode == "llm" { 5 } else { 9 });
    }
}

#[test]
fn utgen_repairs_answers_derives_assertions_and_spends_its_budgets() {
    let body = |town: &str, desk: &str, last: &str| {
        format!(
            "def test_0():\n  {desk} = hotel.Desk(\"{town}\")\n  var_1 = {desk}.book(\"Ada\", -2)\n  assert var_1 == \"ADA in Rome\"\n  {last}"
        )
    };
    let kept = "assert len(hotel.Desk.__name__) == 4";
    let answers = [
        format!("[TEST]{}[/TEST]", body("Oslo", "var_0", "assert True")),
        format!("Sure:\n```python\n{}\nprint(1\n", body("Oslo", "var_0", kept)),
        "I would rather not.".to_owned(),
        // Only new data has its expected values derived again.
        body("Oslo", "desk", kept),
        body("Oslo", "desk", kept).replace("Rome", "Oslo"),
        "[NAME]test_taken[/NAME]".to_owned(),
        "`test_books_a_room`".to_owned(),
    ];
    let server = Server::new(move |_, number| says(&answers[number]));
    let (ran, refined) =
        Project::new(HOTEL, &format!("{GENERATED}\n\ndef test_taken():\n    pass\n")).refine(&server.flags("utgen"));
    assert_has(
        &refined,
        &["def test_books_a_room():", "desk = hotel.Desk(\"Oslo\")", "desk.book(\"Ada\", -2)", "== \"ADA in Oslo\""],
    );
    assert_has(&ran.stdout, &["data: from the model, at try 2", "description: from the model, at try 3"]);
    assert_has(&ran.stderr, &["utgen runs code that a model wrote"]);
    assert_has(server.received()[6].task(), &["These are taken: test_taken."]);
}

#[test]
fn utgen_refuses_a_weaker_assertion_inside_a_block() {
    let test = "def test_0():\n    for var_0 in 'ab':\n        assert hotel.initial('x#') == 'x'\n";
    let server = Server::new(move |_, _| says(test.replace("x#", "Ada").replace(" == 'x'", "")));
    let (ran, refined) = Project::new(HOTEL, &format!("import hotel\n{test}")).refine(&server.flags("utgen"));
    assert_has(&refined, &["assert hotel.initial(", ") == '"]);
    assert_has(&ran.stdout, &["no data from the model after 3 tries; at the last, the answer loses an assertion"]);
}

#[test]
fn utgen_refuses_a_tautology() {
    let test = "def test_0():\n    a = hotel.initial('x#')\n    b = hotel.initial('x$')\n    assert a == b\n";
    let server = Server::new(move |_, _| says(test.replace("x#", "xylem").replace("a == b", "a == a")));
    let (_, refined) = Project::new(HOTEL, &format!("import hotel\n{test}")).refine(&server.flags("utgen"));
    assert_has(&refined, &["assert a == b"]);
}

#[test]
fn utgen_refuses_a_description_that_is_too_unlike_the_test() {
    let padding = format!("# Given {}\nd = hotel.Desk(\n'8_f'\n)\nr = d.book(*['Q$z', -977],)", "word ".repeat(99));
    let answer = format!("[TEST]\n{padding}\nassert (r=='Q$Z in 8_f')\nassert len(hotel.Desk.__name__)==4");
    let server = Server::new(move |_, _| says(&answer));
    let (ran, refined) = Project::new(HOTEL, GENERATED).refine(&server.flags("utgen"));
    assert!(!refined.contains("word"));
    assert_has(
        &ran.stdout,
        &["no variable names from the model after 3 tries; at the last, the answer's CodeBLEU is 0."],
    );
}
