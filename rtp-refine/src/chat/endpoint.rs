//! A client of OpenAI's chat protocol, which Ollama and llama.cpp speak too.

use std::fmt;
use std::time::Duration;

use rtp_core::StateDir;
use serde_json::{Value, json};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::{Chat, ChatError, Request};
use crate::words::one_line;
use crate::{Error, Result};

const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LARGEST_REPLY: u64 = 1 << 20;
const CACHE_VERSION: u32 = 1;

/// A server with an OpenAI-compatible `chat/completions`. Redirects are not followed.
#[derive(Clone)]
pub struct Endpoint {
    url: Uri,
    model: String,
    key: Option<String>,
    timeout: Duration,
    cache: Option<StateDir>,
}

/// Leaves out the key.
impl fmt::Debug for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Endpoint").field("host", &self.host()).field("model", &self.model).finish_non_exhaustive()
    }
}

struct Reply {
    status: u16,
    retry_after: Option<Duration>,
    body: String,
}

impl Endpoint {
    /// `url` is the base of the API, such as `http://localhost:11434/v1`.
    pub fn new(url: &str, model: &str) -> Result<Self> {
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let base = base.trim_end_matches('/').trim_end_matches("/chat/completions");
        let url = format!("{base}/chat/completions{query}").parse::<Uri>().ok();
        let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some());
        let url = url
            .ok_or_else(|| Error::Options("the endpoint must be a URL such as http://localhost:11434/v1".to_owned()))?;
        Ok(Self { url, model: model.to_owned(), key: None, timeout: Duration::from_secs(120), cache: None })
    }

    /// Sends this key as a bearer token. It is in no message and no file.
    pub fn with_key(self, key: &str) -> Self {
        Self { key: Some(key.trim().to_owned()).filter(|key| !key.is_empty()), ..self }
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

    fn post(&self, body: &Value) -> Result<Reply, ureq::Error> {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(self.timeout))
            .user_agent(concat!("rtp/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        // What is meant for this machine must not leave it by way of a proxy.
        let address = self.host().trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        if self.host() == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
            config = config.proxy(None);
        }
        let request = config.build().new_agent().post(self.url.clone()).content_type("application/json");
        let request =
            self.key.iter().fold(request, |request, key| request.header("Authorization", format!("Bearer {key}")));
        let mut response = request.send(body.to_string())?;
        let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let body = response.body_mut().with_config().limit(LARGEST_REPLY).lossy_utf8(true).read_to_string()?;
        // Some servers quote the key that they turn down. A short one is a placeholder, and may be a word.
        let body = self.key.iter().filter(|key| key.len() >= 8).fold(body, |body, key| body.replace(key, "<key>"));
        Ok(Reply { status: response.status().as_u16(), retry_after: seconds.map(Duration::from_secs), body })
    }

    fn exchange(&self, mut body: Value) -> Result<String, ChatError> {
        let host = self.host();
        let mut tries = 0;
        loop {
            let reply = self.post(&body).map_err(|error| match error {
                ureq::Error::Timeout(_) => ChatError::Unanswered(format!("{host} took more than {:?}", self.timeout)),
                ureq::Error::BodyExceedsLimit(_) => ChatError::Unanswered(format!("{host} sent more than 1 MiB")),
                ureq::Error::Io(cause) if is_hang_up(&cause) => {
                    ChatError::Unanswered(format!("{host} hung up: {cause}"))
                }
                error => ChatError::Unusable(format!("cannot reach {host}: {error}")),
            })?;
            let json: Value = serde_json::from_str(&reply.body).unwrap_or_default();
            let said = one_line(json["error"]["message"].as_str().unwrap_or(&reply.body), 200);
            let failure = format!("{host} answered {}: {said}", reply.status);
            tries += 1;
            match reply.status {
                200..300 => {
                    let message = &json["choices"][0]["message"];
                    let text = message["content"].as_str().or(message["refusal"].as_str());
                    return text.map(str::to_owned).ok_or(ChatError::Unanswered(failure));
                }
                429 | 500.. if tries < TRIES => {
                    std::thread::sleep(
                        reply.retry_after.unwrap_or(FIRST_PAUSE * 2_u32.pow(tries - 1)).min(LONGEST_PAUSE),
                    );
                }
                // Not every server takes a schema, and the messages describe the answer too.
                400 | 422 if body.as_object_mut().is_some_and(|body| body.remove("response_format").is_some()) => {}
                400 | 408 | 413 | 422 | 429 | 500.. => return Err(ChatError::Unanswered(failure)),
                _ => return Err(ChatError::Unusable(failure)),
            }
        }
    }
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
        let name =
            format!("cache/chat/{:032x}.json", xxhash_rust::xxh3::xxh3_128(format!("{} {body}", self.url).as_bytes()));
        let cached = |state: &StateDir| {
            let entry: Value = serde_json::from_slice(&std::fs::read(state.path().join(&name)).ok()?).ok()?;
            entry["answer"].as_str().filter(|_| entry["version"] == CACHE_VERSION).map(str::to_owned)
        };
        if let Some(answer) = self.cache.as_ref().and_then(cached) {
            return Ok(answer);
        }
        let answer = self.exchange(body)?;
        if let Some(state) = &self.cache {
            // A cache that cannot be written only costs a request next time.
            let _ = state.write(&name, json!({ "version": CACHE_VERSION, "answer": answer }).to_string().as_bytes());
        }
        Ok(answer)
    }
}
