//! The hub's two requests: what a file is, and its bytes.
//!
//! They are written here because the official client brings an async runtime and some 200 crates.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use rtp_core::Event;
use ureq::tls::{RootCerts, TlsConfig};

use super::names::{is_commit, is_plain};
use crate::Listener;
use crate::memory::megabytes;

const MAX_REDIRECTS: u32 = 5;
/// Smaller downloads are not announced.
const NOTABLE_BYTES: u64 = 1_000_000;

/// How often a request is made in a row without getting anywhere.
const TRIES: u32 = 4;

/// Why a request failed.
pub(super) enum Fault {
    /// The same request may succeed soon.
    Passing(String),
    Lasting(String),
}

/// Repeats `attempt` after a passing fault, each time with twice the pause.
pub(super) fn retrying<T>(first_pause: Duration, mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, String> {
    let mut failures = 0;
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(Fault::Passing(_)) if failures + 1 < TRIES => std::thread::sleep(first_pause * (1 << failures)),
            Err(Fault::Passing(why) | Fault::Lasting(why)) => return Err(why),
        }
        failures += 1;
    }
}

pub(super) enum Found {
    File(Remote),
    /// `is_certain` if the hub itself said that the model lacks the file. A proxy's bare 404 says less.
    Nothing {
        is_certain: bool,
    },
}

pub(super) struct Remote {
    url: String,
    pub commit: String,
    pub etag: String,
    size: Option<u64>,
}

/// Redirects that ureq follows never carry the token.
fn agent(redirects: u32) -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(redirects)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_per_read(Some(Duration::from_secs(300)))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    config.user_agent(concat!("rtp/", env!("CARGO_PKG_VERSION"))).build().into()
}

fn signed<B>(token: Option<&str>, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
    match token {
        Some(token) => request.header("Authorization", format!("Bearer {token}")),
        None => request,
    }
}

fn refusal(token: Option<&str>, status: u16) -> Fault {
    let way_out = match status {
        401 | 403 if token.is_some() => {
            "check the name, that HF_TOKEN is valid, and that you accepted the model's terms"
        }
        401 | 403 => "check the name; a private or gated model needs HF_TOKEN",
        _ => "try again later",
    };
    let why = format!("the hub refused with status {status}; {way_out}, or name a folder with the model's files");
    if matches!(status, 408 | 429 | 500..) { Fault::Passing(why) } else { Fault::Lasting(why) }
}

pub(super) fn describe(token: Option<&str>, url: &str) -> Result<Found, Fault> {
    let mut url = url.to_owned();
    let mut commit = None;
    for _ in 0..MAX_REDIRECTS {
        let response = signed(token, agent(0).head(&url)).call().map_err(|error| {
            let way_out = "check the network, set HF_HUB_OFFLINE=1 to use the cache alone, or name a folder";
            Fault::Passing(format!("{error}; {way_out}"))
        })?;
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        commit = header("x-repo-commit").map(str::to_owned).or(commit);
        let is_redirect = response.status().is_redirection();
        // A relative redirect is a renamed model. An absolute one leads to the bytes, and itself describes them.
        if let Some(path) =
            header("location").filter(|path| is_redirect && path.starts_with('/') && !path.starts_with("//"))
        {
            let origin: Vec<_> = url.split('/').take(3).collect();
            url = origin.join("/") + path;
            continue;
        }
        match response.status().as_u16() {
            404 => return Ok(Found::Nothing { is_certain: header("x-error-code") == Some("EntryNotFound") }),
            status @ 400.. => return Err(refusal(token, status)),
            _ => {}
        }
        let etag =
            header("x-linked-etag").or(header("etag")).map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let size = header("x-linked-size").or(header("content-length").filter(|_| !is_redirect));
        let (Some(commit), Some(etag)) =
            (commit.filter(|commit| is_commit(commit)), etag.filter(|etag| is_plain(etag)))
        else {
            let why = "the answer names no commit and checksum, so it is not the hub's; check HF_ENDPOINT";
            return Err(Fault::Lasting(why.to_owned()));
        };
        return Ok(Found::File(Remote {
            etag: etag.to_owned(),
            size: size.and_then(|size| size.parse().ok()),
            commit,
            url,
        }));
    }
    Err(Fault::Lasting("the hub redirects in circles".to_owned()))
}

/// Completes `target`, which may hold the file's start. It returns whether the file is whole,
/// and is a fault only if it got no further.
pub(super) fn download(
    token: Option<&str>,
    file: &Remote,
    what: &str,
    target: &mut File,
    listener: Listener<'_>,
) -> Result<bool, Fault> {
    let on_disk = |error: io::Error| Fault::Lasting(format!("{error}; set HF_HOME to a folder with room"));
    let had = target.metadata().map_err(on_disk)?.len();
    let resumes = had > 0 && file.size.is_some_and(|size| had < size);
    let mut request = signed(token, agent(MAX_REDIRECTS).get(&file.url));
    if resumes {
        // A range counts the bytes as they are sent, so they must not be compressed.
        request = request.header("Range", format!("bytes={had}-")).header("Accept-Encoding", "identity");
    }
    let response = request.call().map_err(|error| Fault::Passing(error.to_string()))?;
    let range = response.headers().get("content-range").and_then(|value| value.to_str().ok());
    let mut done = match response.status().as_u16() {
        206 if resumes && range.is_some_and(|range| range.starts_with(&format!("bytes {had}-"))) => had,
        // A server may ignore the range.
        200 => target.set_len(0).map(|()| 0).map_err(on_disk)?,
        status => return Err(refusal(token, status)),
    };
    target.seek(SeekFrom::Start(done)).map_err(on_disk)?;

    let notable = file.size.filter(|size| *size >= NOTABLE_BYTES);
    notable.inspect(|size| listener(Event::Note(&format!("downloading {what} ({})", megabytes(*size)))));
    let (mut body, mut part) = (response.into_body().into_reader(), Vec::new());
    let broken = loop {
        part.clear();
        let read = (&mut body).take(NOTABLE_BYTES).read_to_end(&mut part);
        target.write_all(&part).map_err(on_disk)?;
        done += part.len() as u64;
        let steps = |bytes: u64| bytes.div_ceil(NOTABLE_BYTES) as usize;
        notable.inspect(|size| listener(Event::progress("downloading megabytes", steps(done), steps(*size))));
        match read {
            Ok(1..) => {}
            end => break end.err(),
        }
    };
    match (file.size, broken) {
        (Some(size), _) if done == size => Ok(true),
        (Some(size), _) if had < done && done < size => Ok(false),
        (Some(size), _) => {
            Err(Fault::Passing(format!("{done} of its {size} bytes came; the next try goes on from there")))
        }
        (None, Some(error)) => Err(Fault::Passing(error.to_string())),
        (None, None) => Ok(true),
    }
}
