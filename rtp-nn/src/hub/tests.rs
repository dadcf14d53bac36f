//! The client against a hub on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

type Requests = Arc<Mutex<Vec<String>>>;

/// Answers each request's head with a status, headers and body, and keeps the heads.
fn serve(answer: impl Fn(&str) -> (u16, String, &'static str) + Send + 'static) -> (String, Requests) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, requests) = (format!("http://{}", listener.local_addr().unwrap()), Requests::default());
    let kept = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            let (status, headers, body) = answer(&head);
            let sent = if head.starts_with("HEAD") { "" } else { body };
            kept.lock().unwrap().push(head);
            let length = body.len();
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{sent}"
            );
        }
    });
    (url, requests)
}

fn described(more: &str) -> String {
    format!("x-repo-commit: {COMMIT}\r\netag: \"abc\"\r\n{more}")
}

fn find(url: &str, home: &Path, extra: (&str, &str), names: &[&str]) -> Result<Option<String>> {
    let variables = [("HF_ENDPOINT", url), ("HF_HOME", home.to_str().unwrap()), extra];
    let hub = Hub::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()));
    let hub = Hub { pause: Duration::ZERO, ..hub };
    let found = Repository::new(hub, "some/model", "main").unwrap().find(names, &|_| {})?;
    Ok(found.map(|(_, path)| std::fs::read_to_string(path).unwrap()))
}

#[test]
fn the_hub_is_asked_once() {
    let (url, requests) = serve(|head| {
        if head.contains("/a.json") {
            (200, described(""), "{}")
        } else {
            (404, "x-error-code: EntryNotFound\r\n".to_owned(), "")
        }
    });
    let home = tempfile::tempdir().unwrap();
    assert_eq!(find(&url, home.path(), ("HF_HUB_OFFLINE", "1"), &["a.json"]).unwrap(), None);
    for _ in 0..2 {
        assert_eq!(find(&url, home.path(), ("", ""), &["a.json"]).unwrap().unwrap(), "{}");
        assert_eq!(find(&url, home.path(), ("", ""), &["b.json"]).unwrap(), None);
    }
    assert_eq!(find(&url, home.path(), ("HF_HUB_OFFLINE", "1"), &["a.json"]).unwrap().unwrap(), "{}");
    assert_eq!(requests.lock().unwrap().len(), 3);
    let model = home.path().join("hub/models--some--model");
    assert_eq!(std::fs::read_to_string(model.join("refs/main")).unwrap(), COMMIT);
    assert!(model.join("blobs/abc").is_file() && model.join("snapshots").join(COMMIT).join("a.json").is_file());
}

#[test]
fn redirects_are_followed_and_only_the_hub_gets_the_token() {
    let (store, stored) = serve(|_| (200, String::new(), "weights"));
    let (url, requests) = serve(move |head| match head.contains("/renamed") {
        false => (307, "location: /renamed\r\n".to_owned(), ""),
        true => (302, described(&format!("x-linked-size: 7\r\nlocation: {store}/blob\r\n")), ""),
    });
    let home = tempfile::tempdir().unwrap();
    assert_eq!(find(&url, home.path(), ("HF_TOKEN", "sesame"), &["w.bin"]).unwrap().unwrap(), "weights");
    assert!(requests.lock().unwrap().iter().all(|head| head.contains("Bearer sesame")));
    assert!(!stored.lock().unwrap()[0].contains("sesame"));
}

#[test]
fn a_refused_or_short_download_is_named_and_never_used() {
    let home = tempfile::tempdir().unwrap();
    for (status, headers, expected) in [
        (401, String::new(), "needs HF_TOKEN"),
        (503, String::new(), "status 503"),
        (200, described("x-linked-size: 9\r\n"), "4 of its 9 bytes came"),
        (200, format!("x-repo-commit: {COMMIT}\r\netag: ../up\r\n"), "not the hub's"),
    ] {
        let (url, _) = serve(move |_| (status, headers.clone(), "half"));
        let error = find(&url, home.path(), ("", ""), &["w.bin"]).unwrap_err();
        assert!(matches!(error, Error::Model { fault: ModelFault::Download, .. }));
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert!(!home.path().join("hub/models--some--model/blobs/abc").exists());
}

#[test]
fn a_busy_hub_is_asked_again_and_a_broken_download_goes_on_where_it_ended() {
    let count = Mutex::new(0);
    let (url, requests) = serve(move |head| {
        let mut count = count.lock().unwrap();
        *count += 1;
        match (*count, head.contains("range: bytes=3-")) {
            (1, _) => (503, String::new(), ""),
            (2 | 3, _) => (200, described("x-linked-size: 7\r\n"), "wei"),
            (4, _) => (429, String::new(), ""),
            (_, true) => (206, "content-range: bytes 3-6/7\r\n".to_owned(), "ghts"),
            (_, false) => (400, String::new(), ""),
        }
    });
    let home = tempfile::tempdir().unwrap();
    assert_eq!(find(&url, home.path(), ("", ""), &["w.bin"]).unwrap().unwrap(), "weights");
    assert_eq!(requests.lock().unwrap().len(), 5);
}

#[test]
fn what_a_killed_download_left_is_continued_or_replaced() {
    for (left, status, body) in [("wei", 206, "ghts"), ("wei", 200, "weights"), ("far too long", 200, "weights")] {
        let home = tempfile::tempdir().unwrap();
        write(&home.path().join("hub/models--some--model/blobs/abc.partial"), |file| file.write_all(left.as_bytes()))
            .unwrap();
        let (url, _) = serve(move |head| match head.starts_with("HEAD") {
            true => (200, described(""), "weights"),
            false => (status, "content-range: bytes 3-6/7\r\n".to_owned(), body),
        });
        assert_eq!(find(&url, home.path(), ("", ""), &["w.bin"]).unwrap().unwrap(), "weights", "{left} {status}");
    }
}

#[test]
fn a_bare_404_is_not_remembered() {
    let home = tempfile::tempdir().unwrap();
    let (proxy, _) =
        serve(|head| if head.contains("/a.json") { (200, described(""), "{}") } else { (404, String::new(), "") });
    find(&proxy, home.path(), ("", ""), &["a.json"]).unwrap();
    assert_eq!(find(&proxy, home.path(), ("", ""), &["b.json"]).unwrap(), None);
    let (hub, _) = serve(|_| (200, described(""), "{}"));
    assert!(find(&hub, home.path(), ("", ""), &["b.json"]).unwrap().is_some());
}

#[test]
fn the_variables_of_pythons_clients_are_honoured() {
    let home = tempfile::tempdir().unwrap();
    let stored = home.path().join("elsewhere");
    std::fs::write(&stored, "sesame\n").unwrap();
    let hub = |name: &str| {
        let variables = [("HF_TOKEN_PATH", stored.to_str().unwrap()), (name, "TRUE")];
        Hub::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
    };
    assert_eq!((hub("").token.as_deref(), hub("").is_offline), (Some("sesame"), false));
    assert_eq!(hub("HF_HUB_DISABLE_IMPLICIT_TOKEN").token, None);
    assert!(hub("TRANSFORMERS_OFFLINE").is_offline);
}

#[test]
fn names_that_lead_elsewhere_are_no_models() {
    for (id, revision) in
        [("../x", "main"), ("a/b/c", "main"), ("plain", "main"), ("a/b", "../x"), ("a/b?", "main"), ("a/b", "")]
    {
        assert!(Repository::new(Hub::from_variables(|_| None), id, revision).is_none(), "{id}@{revision}");
    }
}
