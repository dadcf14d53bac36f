//! Draws the next token.

/// Low, since a test is mostly copied, but not zero, so that another seed gives another try.
const TEMPERATURE: f32 = 0.3;
/// A token whose logit is this far below the best is never drawn while a better one is allowed.
const HOPELESS: f32 = 4.0;

/// Draws from the softmax of `logits` over the tokens that are allowed. `None` if none is.
///
/// Gumbel noise on the logits puts the tokens in the order of such draws, so that few have to be asked about.
pub(crate) fn draw(logits: &[f32], seed: u64, mut is_allowed: impl FnMut(u32) -> bool) -> Option<u32> {
    let (mut random, top) = (fastrand::Rng::with_seed(seed), logits.iter().copied().fold(f32::MIN, f32::max));
    let mut first_allowed = |are_hopeless: bool| {
        let tokens = (0..).zip(logits).filter(|(_, logit)| (**logit < top - HOPELESS) == are_hopeless);
        let mut drawn: Vec<(u32, f32)> =
            tokens.map(|(token, logit)| (token, logit / TEMPERATURE - (-random.f32().ln()).ln())).collect();
        drawn.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        drawn.into_iter().map(|(token, _)| token).find(|token| is_allowed(*token))
    };
    first_allowed(false).or_else(|| first_allowed(true))
}

#[test]
fn tokens_are_drawn_by_their_softmax_among_those_allowed() {
    let logits = [0.0, TEMPERATURE * 3_f32.ln(), -50.0, 0.5];
    let second = (0..4000).filter(|seed| draw(&logits, *seed, |token| token != 3) == Some(1)).count();
    assert!((2900..3100).contains(&second), "{second}");
    assert_eq!(draw(&logits, 0, |token| token == 2), Some(2));
    assert_eq!(draw(&logits, 0, |_| false), None);
}
