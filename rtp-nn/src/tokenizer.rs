//! Text to token ids, from `tokenizer.json` or from `vocab.json` with `merges.txt`.

use rtp_core::{Error, ModelFault, Result};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::ModelFiles;
use crate::files::damaged;

/// Text past this many bytes for each wanted token is not even tokenized.
const MAX_BYTES_A_TOKEN: usize = 32;

/// A model's tokenizer. It never pads, and takes a special token's name in a text for plain text.
pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    /// Loads `tokenizer.json`, or else a byte-level BPE with GPT-2's and RoBERTa's rules.
    pub fn load(files: &mut ModelFiles<'_>, vocabulary: usize) -> Result<Self> {
        if files.one_of(&["tokenizer.json", "vocab.json"])?.0 == "tokenizer.json" {
            return Self::load_json(files, vocabulary);
        }
        let tokens: Vocab = files.json("vocab.json")?;
        let (path, merges) = files.text("merges.txt")?;
        let pairs = merges.lines().map(str::trim).filter(|line| !line.starts_with("#version") && !line.is_empty());
        let pairs = pairs.map(|line| line.split_once(' ').map(|(left, right)| (left.to_owned(), right.to_owned())));
        let pairs: Vec<_> = pairs.collect::<Option<_>>().ok_or_else(|| damaged(&path, "a line is not a pair"))?;
        // The format has no end mark, but every token is a byte, the result of a merge, or one of a few special ones.
        if pairs.len() < tokens.len().saturating_sub(256) * 3 / 4 {
            return Err(damaged(&path, format!("{} merges cannot make {} tokens", pairs.len(), tokens.len())));
        }
        let model = BPE::builder().vocab_and_merges(tokens, pairs).build().map_err(|why| damaged(&path, why))?;
        let mut tokenizer = tokenizers::Tokenizer::new(model);
        tokenizer.with_pre_tokenizer(Some(ByteLevel::new(false, true, true)));
        Self::checked(tokenizer, files, vocabulary)
    }

    /// Loads `tokenizer.json`. Decoders differ in how they split text, which only that file tells.
    pub fn load_json(files: &mut ModelFiles<'_>, vocabulary: usize) -> Result<Self> {
        let (path, text) = files.text("tokenizer.json")?;
        let mut tokenizer: tokenizers::Tokenizer = text.parse().map_err(|why| damaged(&path, why))?;
        tokenizer.with_padding(None).with_truncation(None).map_err(|why| damaged(&path, why))?;
        tokenizer.set_encode_special_tokens(true);
        Self::checked(tokenizer, files, vocabulary)
    }

    fn checked(tokenizer: tokenizers::Tokenizer, files: &ModelFiles<'_>, vocabulary: usize) -> Result<Self> {
        let tokenizer = Self(tokenizer);
        let highest = tokenizer.0.get_vocab(true).into_values().chain(tokenizer.opening()?).max().unwrap_or(0);
        if highest as usize >= vocabulary {
            let message =
                format!("{} has {vocabulary} tokens, and its tokenizer more; they are not of one model", files.name());
            return Err(Error::model(ModelFault::Damaged, message));
        }
        Ok(tokenizer)
    }

    fn encoding(&self, text: &str, is_framed: bool) -> Result<tokenizers::Encoding> {
        let failed = |why| Error::model(ModelFault::Damaged, format!("the model's tokenizer failed: {why}"));
        self.0.encode_fast(text, is_framed).map_err(failed)
    }

    /// The first `limit` tokens of `text`, with no framing.
    pub fn encode(&self, text: &str, limit: usize) -> Result<Vec<u32>> {
        let text = &text[..text.floor_char_boundary(limit.saturating_mul(MAX_BYTES_A_TOKEN))];
        Ok(self.encoding(text, false)?.get_ids().iter().take(limit).copied().collect())
    }

    /// The special tokens that the model expects before a text.
    pub fn opening(&self) -> Result<Vec<u32>> {
        let encoding = self.encoding("a", true)?;
        let marked = encoding.get_ids().iter().zip(encoding.get_special_tokens_mask());
        Ok(marked.take_while(|(_, is_special)| **is_special == 1).map(|(id, _)| *id).collect())
    }

    /// The id of a token.
    pub fn id(&self, token: &str) -> Option<u32> {
        self.0.token_to_id(token)
    }

    /// Whether a token is a mark, such as the end of a text.
    pub fn is_special(&self, id: u32) -> bool {
        self.0.id_to_token(id).is_some_and(|token| self.0.get_added_vocabulary().is_special_token(&token))
    }

    /// The text of some tokens, without the special ones.
    pub fn decode(&self, ids: &[u32]) -> String {
        self.0.decode(ids, true).unwrap_or_default()
    }

    /// As a `tokenizer.json`.
    pub fn to_json(&self) -> Result<String> {
        self.0.to_string(false).map_err(|why| Error::other(why.to_string()))
    }

    /// The text of a token.
    pub fn text(&self, id: u32) -> String {
        self.0.decode(&[id], false).unwrap_or_default()
    }
}
