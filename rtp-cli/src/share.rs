//! The options that choose a share of the suite, which `rtp test` and `rtp rank` both take.

use rtp::{RunOptions, Shard};

#[derive(clap::Args)]
#[command(next_help_heading = "A share of the suite")]
pub struct ShareArgs {
    /// Take only the tests that it needs to catch a failing change with probability P, such as 0.95 or 95%
    #[arg(long, value_name = "P", value_parser = confidence)]
    pub confidence: Option<f64>,
    /// Take only part K of N parts of equal duration, counting from 1
    #[arg(long, value_name = "K/N", value_parser = |text: &str| text.parse::<Shard>().map_err(|error| error.to_string()))]
    pub shard: Option<Shard>,
}

impl ShareArgs {
    pub fn add_to(&self, mut options: RunOptions) -> RunOptions {
        if let Some(confidence) = self.confidence {
            options = options.with_confidence(confidence);
        }
        if let Some(shard) = self.shard {
            options = options.with_shard(shard);
        }
        options
    }
}

/// Reads a share, such as `0.95` or `95%`.
pub fn confidence(text: &str) -> Result<f64, &'static str> {
    // Dividing 93 by 100 would give another number than reading 0.93 does.
    let number = text.strip_suffix('%').map_or(text.to_owned(), |percent| format!("{percent}e-2"));
    let share = number.parse().ok().filter(|share| 0.0 < *share && *share <= 1.0);
    share.ok_or("it is not a share above 0 and up to 1, such as 0.95 or 95%")
}
