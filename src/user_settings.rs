//! The user's own settings, and the choice of the endpoint that refining may send source code and a key to.
//!
//! A project's settings come with a clone, so whoever wrote the project wrote them. They may suggest
//! an endpoint, but only the user can name the one that is used.

use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;
use rtp_core::StateDir;
use rtp_refine::Endpoint;
use serde::Deserialize;

use crate::{Settings, SetupError};

const KEY_VARIABLE: &str = "RTP_API_KEY";
const ENDPOINT_VARIABLE: &str = "RTP_ENDPOINT";

/// What the user said about the model on the command line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EndpointFlags {
    /// The base of the API.
    pub endpoint: Option<String>,
    /// The model's name there.
    pub model: Option<String>,
    /// How long one request may take.
    pub timeout: Option<Duration>,
    /// Whether the key may go to another machine over plain HTTP.
    pub allow_plain_http: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UserSettings {
    refine: Refine,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Refine {
    endpoint: Option<String>,
    model: Option<String>,
    allow_plain_http: bool,
}

impl UserSettings {
    /// `None` for a user without a home folder.
    fn path() -> Option<PathBuf> {
        let folder = etcetera::choose_base_strategy().ok()?.config_dir();
        // A relative path would lead into the project.
        folder.is_absolute().then(|| folder.join("rtp").join("settings.toml"))
    }

    fn load() -> Result<Self, SetupError> {
        let Some(path) = Self::path() else { return Ok(Self::default()) };
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.map_err(|error| SetupError::file(&path, error))?,
        };
        let text = rtp_core::decode(&bytes).ok_or_else(|| SetupError::file(&path, "it is not a text file"))?;
        toml::from_str(&text).map_err(|error| SetupError::file(&path, error))
    }
}

impl EndpointFlags {
    /// The endpoint that the user named here, in the environment or in their own settings, in that order.
    /// It has the user's key, and keeps its answers in `state`. Nothing is sent yet.
    pub fn endpoint(&self, project: &Settings, state: StateDir) -> rtp_refine::Result<Endpoint> {
        let refuse = rtp_refine::Error::Options;
        let user = UserSettings::load().map_err(|error| refuse(error.to_string()))?.refine;
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());

        let url = self.endpoint.clone().or_else(|| variable(ENDPOINT_VARIABLE)).or(user.endpoint);
        let url = url.ok_or_else(|| refuse(no_endpoint(project)))?;
        let model = self.model.as_deref().or(user.model.as_deref()).or(project.refine_model());
        let model =
            model.ok_or_else(|| refuse("this mode needs a model: pass --model, or set `refine.model`".to_owned()))?;

        let mut endpoint =
            Endpoint::new(&url, model)?.with_cache(state).with_key(&variable(KEY_VARIABLE).unwrap_or_default());
        if let Some(timeout) = self.timeout {
            endpoint = endpoint.with_timeout(timeout);
        }
        if self.allow_plain_http || user.allow_plain_http {
            endpoint = endpoint.allowing_plain_http();
        }
        endpoint
            .check_key_is_protected()
            .map_err(|error| refuse(format!("{error}; use https, unset {KEY_VARIABLE}, or pass --allow-plain-http")))?;
        Ok(endpoint)
    }
}

fn no_endpoint(project: &Settings) -> String {
    let file = UserSettings::path().map_or_else(|| "your own settings".to_owned(), |path| path.display().to_string());
    let ways = format!("pass --endpoint, set {ENDPOINT_VARIABLE}, or set `refine.endpoint` in {file}");
    match project.refine_endpoint() {
        Some(url) => format!(
            "the project's settings name the endpoint {url:?}, but your source code and key go only to one \
             that you name yourself; if you trust it, {ways}"
        ),
        None => format!("this mode needs a model: {ways}"),
    }
}
