//! A client of OpenAI's chat protocol, which Ollama and llama.cpp speak too.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rtp_core::StateDir;
use serde_json::{Value, json};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::reply::Reply;
use super::{Chat, ChatError, Request, cached_answer};
use crate::{Error, Result};

const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: u64 = 1 << 20;

/// A server with an OpenAI-compatible `chat/completions`. Redirects are not followed.
#[derive(Clone)]
pub struct Endpoint {
    url: Uri,
    model: String,
    key: Option<String>,
    timeout: Duration,
    cache: Option<StateDir>,
    allows_plain_http: bool,
    /// Set once a request has worked only without its seed, so that later ones need not be sent twice.
    refuses_seed: Arc<AtomicBool>,
}

/// Leaves out the key.
impl fmt::Debug for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Endpoint").field("host", &self.host()).field("model", &self.model).finish_non_exhaustive()
    }
}

impl Endpoint {
    /// `url` is the base of the API, such as `http://localhost:11434/v1`.
    pub fn new(url: &str, model: &str) -> Result<Self> {
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let base = base.trim_end_matches('/').trim_end_matches("/chat/completions");
        let url = format!("{base}/chat/completions{query}").parse::<Uri>().ok();
        let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some());
        let url = url
            .filter(|url| !has_unreadable_port(url))
            .ok_or_else(|| Error::Options("the endpoint must be a URL such as http://localhost:11434/v1".to_owned()))?;
        Ok(Self {
            url,
            model: model.to_owned(),
            key: None,
            timeout: Duration::from_secs(120),
            cache: None,
            allows_plain_http: false,
            refuses_seed: Arc::default(),
        })
    }

    /// Sends this key as a bearer token. It is in no message and no file.
    ///
    /// Over plain HTTP it goes only to this machine, unless [`allowing_plain_http`](Self::allowing_plain_http) is called.
    pub fn with_key(self, key: &str) -> Self {
        Self { key: Some(key.trim().to_owned()).filter(|key| !key.is_empty()), ..self }
    }

    /// Lets the key go to another machine over plain HTTP, where anyone on the way can read it.
    pub fn allowing_plain_http(self) -> Self {
        Self { allows_plain_http: true, ..self }
    }

    /// An error if a request would expose the key. No such request is ever sent; this tells so before any work is done.
    pub fn check_key_is_protected(&self) -> Result<(), ChatError> {
        let is_protected = self.url.scheme_str() == Some("https") || self.is_loopback();
        if self.key.is_none() || is_protected || self.allows_plain_http {
            return Ok(());
        }
        Err(ChatError::Unusable(format!("the key would go to {} over plain HTTP, which is not encrypted", self.host())))
    }

    /// How long one request may take, in place of two minutes.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Keeps the answers in this folder's cache, and never sends the same request again.
    pub fn with_cache(self, state: StateDir) -> Self {
        Self { cache: Some(state), ..self }
    }

    fn host(&self) -> &str {
        self.url.host().unwrap_or("")
    }

    fn is_loopback(&self) -> bool {
        let address = self.host().trim_matches(['[', ']']).parse::<IpAddr>();
        self.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback())
    }

    fn post(&self, body: &Value) -> Result<Reply, ureq::Error> {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(self.timeout))
            .user_agent(concat!("rtp/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        // What is meant for this machine must not leave it by way of a proxy.
        if self.is_loopback() {
            config = config.proxy(None);
        }
        let mut request = config.build().new_agent().post(self.url.clone()).content_type("application/json");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let mut response = request.send(body.to_string())?;
        let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let mut body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).lossy_utf8(true).read_to_string()?;
        // Some servers quote the key that they reject. A short one is a placeholder, and may be a word.
        if let Some(key) = self.key.as_ref().filter(|key| key.len() >= 8) {
            body = body.replace(key, "<key>");
        }
        Ok(Reply { status: response.status().as_u16(), retry_after: seconds.map(Duration::from_secs), body })
    }

    /// Posts `body`, and again after a pause while the server says that a later try may work.
    fn post_until_served(&self, body: &Value) -> Result<Reply, ChatError> {
        let host = self.host();
        let mut tries = 0;
        loop {
            let reply = self.post(body).map_err(|error| match error {
                ureq::Error::Timeout(_) => ChatError::Unanswered(format!("{host} took more than {:?}", self.timeout)),
                ureq::Error::BodyExceedsLimit(_) => ChatError::Unanswered(format!("{host} sent more than 1 MiB")),
                ureq::Error::Io(cause) if is_hang_up(&cause) => {
                    ChatError::Unanswered(format!("{host} hung up: {cause}"))
                }
                error => ChatError::Unusable(format!("cannot reach {host}: {error}")),
            })?;
            tries += 1;
            if !is_temporary(reply.status) || tries == TRIES {
                return Ok(reply);
            }
            std::thread::sleep(reply.retry_after.unwrap_or(FIRST_PAUSE * 2_u32.pow(tries - 1)).min(MAX_PAUSE));
        }
    }

    fn exchange(&self, mut body: Value) -> Result<String, ChatError> {
        self.check_key_is_protected()?;
        if self.refuses_seed.load(Ordering::Relaxed) {
            remove_field(&mut body, "seed");
        }
        let mut last_removed = None;
        loop {
            let reply = self.post_until_served(&body)?;
            if matches!(reply.status, 400 | 422) {
                // Not every server takes a schema or a seed, and the request works without them: the messages
                // describe the answer too. Some servers do not say which field they refuse.
                let names_seed = reply.body.contains("seed");
                let suspects = if names_seed { ["seed", "response_format"] } else { ["response_format", "seed"] };
                last_removed = suspects.into_iter().find(|field| remove_field(&mut body, field));
                if last_removed.is_some() {
                    continue;
                }
            }
            let failure = format!("{} {}", self.host(), reply.describe());
            return match reply.status {
                200..300 => {
                    self.refuses_seed.fetch_or(last_removed == Some("seed"), Ordering::Relaxed);
                    reply.answer().map_err(|what| ChatError::Unanswered(format!("{} {what}", self.host())))
                }
                300..400 => Err(ChatError::Unusable(format!(
                    "{} answered {}, a redirect, which is not followed; name the endpoint that it leads to",
                    self.host(),
                    reply.status
                ))),
                400 | 413 | 422 => Err(ChatError::Unanswered(failure)),
                status if is_temporary(status) => Err(ChatError::Unanswered(failure)),
                _ => Err(ChatError::Unusable(failure)),
            };
        }
    }
}

/// An empty or mistyped port would be taken for the default one, where another server may listen.
fn has_unreadable_port(url: &Uri) -> bool {
    let authority = url.authority().map_or("", |authority| authority.as_str());
    url.port().is_none() && url.host().is_some_and(|host| !authority.ends_with(host))
}

/// The statuses after which OpenAI's own clients try again: a time-out, a conflict, a rate limit or a server's error.
fn is_temporary(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

/// Returns whether the field was there.
fn remove_field(body: &mut Value, field: &str) -> bool {
    body.as_object_mut().is_some_and(|fields| fields.remove(field).is_some())
}

fn is_hang_up(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

impl Chat for Endpoint {
    fn answer(&self, request: &Request) -> Result<String, ChatError> {
        let messages: Vec<_> =
            request.messages().map(|(role, text)| json!({ "role": role.name(), "content": text })).collect();
        // Servers read a seed as 32 bits, signed or not.
        let mut body = json!({ "model": self.model, "messages": messages, "seed": request.seed() % (1 << 31) });
        if let Some(schema) = request.schema().and_then(|schema| serde_json::from_str::<Value>(schema).ok()) {
            body["response_format"] =
                json!({ "type": "json_schema", "json_schema": { "name": "edits", "schema": schema } });
        }
        cached_answer(self.cache.as_ref(), &format!("{} {body}", self.url), || self.exchange(body))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_cannot_be_read_is_refused() {
        for url in ["http://localhost:/v1", "http://localhost:114340/v1", "http://[::1]:x/v1"] {
            assert!(Endpoint::new(url, "tiny").is_err(), "{url}");
        }
        assert!(Endpoint::new("http://[::1]/v1", "tiny").is_ok());
    }

    /// Only the decision is tested here, so nothing is looked up or sent.
    #[test]
    fn over_plain_http_a_key_is_for_this_machine_only() {
        let endpoint = |url| Endpoint::new(url, "tiny").unwrap();
        for url in ["http://localhost:1/v1", "http://127.0.0.1/v1", "http://[::1]:1/v1", "https://models.invalid/v1"] {
            assert!(endpoint(url).with_key("made-up").check_key_is_protected().is_ok(), "{url}");
        }
        for url in ["http://models.invalid/v1", "HTTP://localhost.invalid/v1", "http://localhost@models.invalid/v1"] {
            let refusal = endpoint(url).with_key("made-up").check_key_is_protected().unwrap_err();
            assert!(refusal.to_string().contains(".invalid over plain HTTP"), "{refusal}");
            assert!(endpoint(url).with_key("made-up").allowing_plain_http().check_key_is_protected().is_ok());
            assert!(endpoint(url).with_key(" ").check_key_is_protected().is_ok());
        }
    }
}
