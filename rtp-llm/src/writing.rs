//! Generates text after a prompt, with the key-value cache.

use rtp_core::{Cancel, Error, Result};

use crate::Decoder;
use crate::network::Past;
use crate::sampling::draw;

/// The most tokens that are guessed and checked in one pass.
const MAX_GUESS: usize = 7;
/// A guess needs so many of the last tokens to have come before.
const MATCHED: usize = 2;

/// What a text that is being written would be with one more token.
pub(crate) enum Verdict {
    /// It may go on.
    Unfinished,
    /// It is over, and these of its bytes count. The token is not kept.
    Finished(usize),
    /// Another token has to be drawn.
    Refused,
}

/// A text that grows, by what is pushed and by what the model writes.
pub(crate) struct Writing<'a> {
    pub decoder: &'a Decoder,
    /// The start that it shares with `tokens` is not read again.
    pub past: &'a mut Past,
    pub tokens: Vec<u32>,
    pub seed: u64,
    pub cancel: &'a Cancel,
}

impl Writing<'_> {
    pub fn push(&mut self, text: &str) -> Result<()> {
        self.tokens.extend(self.decoder.tokenizer.encode(text, self.decoder.window())?);
        Ok(())
    }

    /// Lets the model write at most `limit` tokens. `judge` is given the text so far with each token that is drawn,
    /// and whether that token is the model's end of text.
    pub fn write(&mut self, limit: usize, judge: impl Fn(&str, bool) -> Verdict) -> Result<String> {
        let (start, tokenizer) = (self.tokens.len(), &self.decoder.tokenizer);
        let end = (start + limit).min(self.decoder.window());
        while self.tokens.len() < end {
            let guess = guess(&self.tokens, end - self.tokens.len() - 1).to_vec();
            let logits = self.logits_with(&guess)?;
            for (at, logits) in logits.chunks_exact(logits.len() / (guess.len() + 1)).enumerate() {
                // The draw depends only on the place, so that a guess changes nothing but the speed.
                let seed = self.seed.wrapping_mul(1 << 32).wrapping_add(self.tokens.len() as u64);
                let mut finished = None;
                let token = draw(logits, seed, |token| {
                    let mut text = tokenizer.decode(&[&self.tokens[start..], &[token]].concat());
                    match judge(&text, tokenizer.is_special(token)) {
                        Verdict::Refused => return false,
                        Verdict::Unfinished => {}
                        Verdict::Finished(length) => {
                            text.truncate(text.floor_char_boundary(length));
                            finished = Some(text);
                        }
                    }
                    true
                });
                if let Some(text) = finished {
                    return Ok(text);
                }
                self.tokens.push(token.ok_or_else(|| Error::other("none of the model's tokens fits the answer"))?);
                if guess.get(at) != token.as_ref() {
                    break;
                }
            }
        }
        Ok(tokenizer.decode(&self.tokens[start..]))
    }

    /// The logits after the tokens so far, and then after each token of `guess`.
    fn logits_with(&mut self, guess: &[u32]) -> Result<Vec<f32>> {
        let (last, earlier) = self.tokens.split_last().ok_or_else(|| Error::other("the prompt is empty"))?;
        self.past.truncate(self.past.tokens().iter().zip(earlier).take_while(|(old, new)| old == new).count());
        let unread = [&earlier[self.past.tokens().len()..], &[*last], guess].concat();
        self.decoder.logits_after(self.past, &unread, guess.len() + 1, self.cancel)
    }
}

/// What followed the last tokens when they came before. A model that rewrites code mostly copies, and checking several
/// tokens in one pass reads the weights only once.
fn guess(tokens: &[u32], room: usize) -> &[u32] {
    let matched =
        |end: usize| tokens[..end].iter().rev().zip(tokens.iter().rev()).take(8).take_while(|(a, b)| a == b).count();
    let best = (1..tokens.len()).map(|end| (matched(end), end)).max().filter(|(length, _)| *length >= MATCHED);
    best.map_or(&[], |(_, end)| &tokens[end..tokens.len().min(end + room.min(MAX_GUESS))])
}

#[cfg(test)]
mod tests {
    use rtp_core::Device;

    use super::*;

    #[test]
    fn the_guess_follows_the_longest_match() {
        assert_eq!(guess(&[1, 2, 3, 4, 5, 9, 2, 3, 7, 1, 2, 3], 2), [4, 5]);
        assert_eq!(guess(&[1, 2, 3, 2], 5), [0; 0]);
    }

    /// The reference reads the whole text anew for each token, on the CPU. With two letters, many guesses are right.
    fn writes_as_with_no_cache_and_no_guess(device: Device, length: usize) {
        let (decoder, reference) = (Decoder::tiny(device), Decoder::tiny(Device::Cpu));
        let (cancel, mut past, mut guesses) = (Cancel::new(), Past::default(), Vec::new());
        let is_allowed = |text: &str, is_end: bool| !is_end && text.chars().all(|letter| "ae".contains(letter));
        for (prompt, seed) in [("def total(self): return aeaaeeaeeeaaa", 0), ("def total(self): aaeeaeae", 1)] {
            let mut plain = decoder.tokens(prompt).unwrap();
            let mut writing =
                Writing { decoder: &decoder, past: &mut past, tokens: plain.clone(), seed, cancel: &cancel };
            let judge =
                |text: &str, is_end| if is_allowed(text, is_end) { Verdict::Unfinished } else { Verdict::Refused };
            writing.write(length, judge).unwrap();
            for _ in 0..length {
                let logits = reference.logits_after(&mut Past::default(), &plain, 1, &cancel).unwrap();
                let allows =
                    |token| is_allowed(&reference.tokenizer.decode(&[token]), reference.tokenizer.is_special(token));
                let token = draw(&logits, (seed << 32) + plain.len() as u64, allows).unwrap();
                guesses.extend(guess(&plain, 1).iter().map(|guess| *guess == token));
                plain.push(token);
            }
            assert_eq!(writing.tokens, plain);
        }
        assert!(guesses.contains(&true) && guesses.contains(&false), "{guesses:?}");
    }

    #[test]
    fn on_the_cpu() {
        writes_as_with_no_cache_and_no_guess(Device::Cpu, 60);
    }

    #[cfg(feature = "wgpu")]
    #[test]
    fn on_a_gpu() {
        writes_as_with_no_cache_and_no_guess(Device::Gpu, 6);
    }
}
