//! Who drafts a test for the scorer `gar`: a model behind a chat endpoint, or one in this process.

use rtp_core::{Event, Result};
use rtp_embed::Drafter;

use crate::models::Models;

pub(crate) fn drafter(models: &Models, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<Drafter> {
    #[cfg(feature = "refine")]
    if let Some(endpoint) = models.endpoint.clone() {
        return Ok(Box::new(move |change, _| ask(&endpoint, change)));
    }
    let decoder = rtp_llm::Decoder::load(models.language_model(), models.device, listener)?;
    let writer = rtp_llm::Writer::new(decoder);
    Ok(Box::new(move |change, cancel| writer.draft_test(change, cancel)))
}

#[cfg(feature = "refine")]
fn ask(endpoint: &rtp_refine::Endpoint, change: &str) -> Result<String> {
    use rtp_refine::{Chat, Request};
    /// The end of a larger change is not sent.
    const MAX_BYTES: usize = 16 << 10;
    const WISH: &str =
        "Write one short unit test that would fail if this change were wrong. Answer with its code alone.";

    let change = &change[..change.floor_char_boundary(MAX_BYTES)];
    let answer = endpoint.answer(&Request::asking(format!("{change}\n{WISH}"))).map_err(rtp_core::Error::other)?;
    // Chat models fence their code, whatever they are told.
    let fenced = answer.split("```").nth(1).and_then(|block| block.split_once('\n'));
    Ok(fenced.map_or(answer.as_str(), |(_, code)| code).to_owned())
}
