//! Which endpoint is asked, and how its answers are read. Every server is a mock on the loopback.

use serde_json::json;

use crate::models::{helpful, with_leftover};
use crate::server::{Reply, Server};
use crate::{HOTEL, Project, TESTS, assert_has, finish};

fn settings(server: &Server) -> String {
    format!("[refine]\nendpoint = '{}'\nmodel = 'tiny'\n", server.url())
}

fn write_user_settings(project: &Project, text: &str) {
    std::fs::create_dir_all(project.path(".config/rtp")).unwrap();
    std::fs::write(project.path(".config/rtp/settings.toml"), text).unwrap();
}

#[test]
fn an_endpoint_that_only_the_project_names_gets_nothing() {
    let (theirs, project) = (Server::new(helpful), Project::new(HOTEL, &with_leftover()));
    let in_pyproject = settings(&theirs).replace("[refine]", "[tool.rtp.refine]");
    for (file, text) in [("pyproject.toml", in_pyproject), ("rtp.toml", settings(&theirs))] {
        std::fs::write(project.path(file), text).unwrap();
        for key in ["made-up-key", ""] {
            let ran = finish(project.command(&[TESTS, "--mode", "llm"]).env("RTP_API_KEY", key));
            assert_has(&ran.expect(2, "name yourself").stderr, &[theirs.url(), "--endpoint", "settings.toml"]);
        }
    }
    // Nor can a project allow what only the user may.
    std::fs::write(project.path("rtp.toml"), "[refine]\nallow-plain-http = true\n").unwrap();
    finish(project.command(&[TESTS]).args(theirs.flags("llm"))).expect(2, "allow-plain-http");
    assert!(theirs.received().is_empty());
}

#[test]
fn the_flag_goes_before_the_environment_and_that_before_the_users_settings() {
    let [theirs, in_settings, in_environment, in_flag] = [(); 4].map(|()| Server::new(helpful));
    let project = Project::new(HOTEL, &with_leftover());
    std::fs::write(project.path("rtp.toml"), settings(&theirs)).unwrap();
    write_user_settings(&project, &settings(&in_settings));
    let mut command = project.command(&[TESTS, "--mode", "llm"]);
    finish(command.env("RTP_API_KEY", "made-up-key")).expect(0, "refined 1");
    finish(command.env("RTP_ENDPOINT", in_environment.url())).expect(0, "refined 1");
    finish(command.args(["--endpoint", in_flag.url()])).expect(0, "refined 1");

    assert!(theirs.received().is_empty());
    for server in [in_settings, in_environment, in_flag] {
        assert_eq!(server.received().len(), 3);
        assert_has(&server.received()[0].head, &["authorization: bearer made-up-key"]);
    }
    write_user_settings(&project, "[refine]\nendpiont = 1\n");
    finish(&mut command).expect(2, "settings.toml");
}

#[test]
fn a_redirect_is_not_followed() {
    let (target, project) = (Server::new(helpful), Project::new(HOTEL, &with_leftover()));
    for status in [302, 307] {
        let url = format!("{}/chat/completions", target.url());
        let server = Server::new(move |_, _| Reply::Redirect(status, url.clone()));
        finish(project.command(&[TESTS]).args(server.flags("llm")).env("RTP_API_KEY", "made-up-key"))
            .expect(3, "a redirect, which is not followed");
    }
    assert!(target.received().is_empty());
}

#[test]
fn a_service_that_refuses_a_seed_is_asked_without_one_from_then_on() {
    let named = json!([{ "error": { "message": "Invalid JSON payload received. Unknown name \"seed\"" } }]).to_string();
    for (status, message, requests) in [(400, named, 4), (422, "bad request".to_owned(), 5)] {
        let server = Server::new(move |request, number| match request.body.get("seed") {
            Some(_) => Reply::Status(status, message.clone()),
            None => helpful(request, number),
        });
        let (_, refined) = Project::new(HOTEL, &with_leftover()).refine(&server.flags("llm"));
        assert_has(&refined, &["def test_booking_names_the_town():", "front_desk = hotel.Desk(\"Delft\")"]);
        assert_eq!(server.received().len(), requests);
        assert!(server.received()[requests - 1].body.get("response_format").is_some());
    }
}

#[test]
fn a_time_out_or_a_conflict_on_the_server_is_tried_again() {
    let server = Server::new(|request, number| match number {
        0 => Reply::Status(408, String::new()),
        1 => Reply::Status(409, String::new()),
        _ => helpful(request, number),
    });
    let (_, refined) = Project::new(HOTEL, &with_leftover()).refine(&server.flags("llm"));
    assert_has(&refined, &["hotel.Desk(\"Delft\")"]);
    assert_eq!(server.received().len(), 5);
}

#[test]
fn an_answer_that_is_cut_off_or_empty_is_neither_used_nor_cached() {
    let choice = |content: &str, reason: &str| {
        let choice = json!({ "message": { "content": content }, "finish_reason": reason });
        Reply::Status(200, json!({ "choices": [choice] }).to_string())
    };
    let server = Server::new(move |request, number| match number {
        0 => choice(r#"{"value1": "Ghent"}"#, "length"),
        1 => choice("{}", "content_filter"),
        2 => choice(" \n", "stop"),
        _ => helpful(request, number),
    });
    let project = Project::new(HOTEL, &with_leftover());
    finish(project.command(&[TESTS]).args(server.flags("llm"))).expect(3, "sent an empty answer");
    assert!(!project.path(".rtp/cache/chat").exists());
    let (_, refined) = project.refine(&server.flags("llm"));
    assert_has(&refined, &["def test_booking_names_the_town():", "hotel.Desk(\"Delft\")"]);
}
