//! The hub's two requests: what a file is, and its bytes.
//!
//! They are written here because the official client brings an async runtime and some 200 crates.

use std::io::{self, Read, Write};
use std::time::Duration;

use rtp_core::Event;
use ureq::tls::{RootCerts, TlsConfig};

use super::names::{is_commit, is_plain};
use crate::Listener;
use crate::memory::megabytes;

const MAX_REDIRECTS: u32 = 5;
/// Smaller downloads are not announced.
const NOTABLE_BYTES: u64 = 1_000_000;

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
    token.iter().fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")))
}

fn refusal(token: Option<&str>, status: u16) -> String {
    let way_out = match status {
        401 | 403 if token.is_some() => {
            "check the name, that HF_TOKEN is valid, and that you accepted the model's terms"
        }
        401 | 403 => "check the name; a private or gated model needs HF_TOKEN",
        _ => "try again later",
    };
    format!("the hub refused with status {status}; {way_out}, or name a folder with the model's files")
}

/// `None` if there is no such file.
pub(super) fn describe(token: Option<&str>, url: &str) -> Result<Option<Remote>, String> {
    let mut url = url.to_owned();
    let mut commit = None;
    for _ in 0..MAX_REDIRECTS {
        let response = signed(token, agent(0).head(&url)).call().map_err(|error| {
            format!("{error}; check the network, set HF_HUB_OFFLINE=1 to use the cache alone, or name a folder")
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
            404 => return Ok(None),
            status @ 400.. => return Err(refusal(token, status)),
            _ => {}
        }
        let etag =
            header("x-linked-etag").or(header("etag")).map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let size = header("x-linked-size").or(header("content-length").filter(|_| !is_redirect));
        let (Some(commit), Some(etag)) =
            (commit.filter(|commit| is_commit(commit)), etag.filter(|etag| is_plain(etag)))
        else {
            return Err("the answer names no commit and checksum, so it is not the hub's; check HF_ENDPOINT".to_owned());
        };
        return Ok(Some(Remote { etag: etag.to_owned(), size: size.and_then(|size| size.parse().ok()), commit, url }));
    }
    Err("the hub redirects in circles".to_owned())
}

pub(super) fn download(
    token: Option<&str>,
    file: &Remote,
    what: &str,
    target: &mut dyn Write,
    listener: Listener<'_>,
) -> io::Result<()> {
    let response = signed(token, agent(MAX_REDIRECTS).get(&file.url)).call().map_err(io::Error::other)?;
    if response.status() != 200 {
        return Err(io::Error::other(refusal(token, response.status().as_u16())));
    }
    let notable = file.size.filter(|size| *size >= NOTABLE_BYTES);
    notable.inspect(|size| listener(Event::Note(&format!("downloading {what} ({})", megabytes(*size)))));
    let (mut body, mut done) = (response.into_body().into_reader(), 0);
    while let bytes @ 1.. = io::copy(&mut (&mut body).take(NOTABLE_BYTES), target)? {
        done += bytes;
        let steps = |bytes: u64| bytes.div_ceil(NOTABLE_BYTES) as usize;
        notable.inspect(|size| listener(Event::progress("downloading megabytes", steps(done), steps(*size))));
    }
    match file.size {
        Some(size) if size != done => Err(io::Error::other(format!("{done} of its {size} bytes came"))),
        _ => Ok(()),
    }
}
