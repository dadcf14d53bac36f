//! Reads what a server answered to a request for a chat completion.

use std::time::Duration;

use serde_json::Value;

use crate::words::one_line;

/// The values of `finish_reason` which say that the text is not whole. The first two are OpenAI's.
/// Servers have many words for an ordinary end, so any other value is taken for one.
const UNFINISHED: [&str; 7] =
    ["length", "content_filter", "model_length", "max_tokens", "error", "abort", "insufficient_system_resource"];

pub(super) struct Reply {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: String,
}

impl Reply {
    /// The status and the server's own words, such as "answered 401: wrong key".
    pub fn describe(&self) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let said = one_line(json["error"]["message"].as_str().unwrap_or(&self.body), 200);
        format!("answered {}: {said}", self.status)
    }

    /// The model's whole answer, or what the server did in place of giving one.
    pub fn answer(&self) -> Result<String, String> {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let choice = &json["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| UNFINISHED.contains(reason)) {
            return Err(format!("cut its answer off (finish_reason is `{reason}`)"));
        }
        if !choice["message"].is_object() {
            return Err(self.describe());
        }
        let mut texts = ["content", "refusal"].into_iter().filter_map(|field| choice["message"][field].as_str());
        texts.find(|text| !text.trim().is_empty()).map(str::to_owned).ok_or_else(|| "sent an empty answer".to_owned())
    }
}
