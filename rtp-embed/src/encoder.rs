//! The embedder that comes with rtp: a transformer, or a static model that `rtp train` made from one.

use std::fmt;

use rtp_core::{Cancel, Device, Event, Result};
use rtp_nn::{Engine, ModelFiles};

use crate::Embedder;
use crate::token_vectors::{self, TokenVectors};
use crate::transformer::Transformer;

pub(crate) const PRESETS: [(&str, &str); 2] =
    [("minilm", "sentence-transformers/all-MiniLM-L6-v2"), ("unixcoder", "microsoft/unixcoder-base")];
/// Part of the cache's key. Raise it when the same files come to give other vectors.
const METHOD: u32 = 1;
const INT8: &str = ":int8";

enum Model {
    Transformer(Box<Transformer>),
    Static(Box<TokenVectors>),
}

/// An encoder of the BERT or RoBERTa family, such as MiniLM or UniXcoder, or a static model from `rtp train`.
///
/// A text's vector is the mean of the last layer over its tokens, framing included, or the first token's where the
/// model asks for that. A text that is longer than the model's window is cut into windows, and the mean runs over the
/// first eight. A static model adds up the vectors of the text's first 2,048 tokens.
pub struct Encoder {
    id: String,
    model: Model,
}

impl Encoder {
    /// Loads `minilm`, `unixcoder`, a hub's `owner/name[@revision]` or a folder, downloading what is not yet here.
    /// With `:int8` after the name, a transformer runs in 8 bits on the CPU.
    ///
    /// `listener` hears of downloads and of the device.
    pub fn load(model: &str, device: Device, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<Self> {
        let (name, suffix) = model.strip_suffix(INT8).map_or((model, ""), |name| (name, INT8));
        let in_8_bits = (suffix == INT8).then(|| Engine::int8(device)).transpose()?;
        let mut files = ModelFiles::open(name, &PRESETS, listener)?;
        let model = if files.json::<serde_json::Value>("config.json")?["model_type"] == token_vectors::MODEL_TYPE {
            Model::Static(Box::new(TokenVectors::load(&mut files)?))
        } else {
            let engine = in_8_bits.map_or_else(|| Engine::new(device), Ok)?;
            let transformer = Transformer::load(&mut files, &engine)?;
            listener(Event::Note(&format!("running {}{suffix} on {engine}", files.name())));
            Model::Transformer(Box::new(transformer))
        };
        Ok(Self { id: format!("encoder {METHOD} {}{suffix}", files.fingerprint()?), model })
    }
}

impl Embedder for Encoder {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        match &self.model {
            Model::Transformer(transformer) => transformer.embed(texts, cancel),
            Model::Static(vectors) => cancel.check().and_then(|()| vectors.embed(texts)),
        }
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").field("id", &self.id).finish_non_exhaustive()
    }
}
