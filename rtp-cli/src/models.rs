//! The options that choose a model, its device, and how many tests it sees.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rtp::{Device, ScorerOptions};

use crate::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelArgs {
    /// A preset, a hub's OWNER/NAME[@REVISION], or a folder
    ///
    /// It is the language model if `llm` or `llm-pmi` is the scorer: `smollm` (the default) or `stablecode`, which is
    /// not under an open-source licence. Otherwise it is the encoder, which `auto` then blends in: `minilm` (the
    /// default of `embed`) or `unixcoder`.
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<String>,
    /// Where a model computes [default: auto]
    #[arg(long, value_parser = PossibleValuesParser::new(["auto", "gpu", "cpu"]).map(|name| device(&name)))]
    device: Option<Device>,
    /// Give a model's scorer only the first N tests of `auto`
    #[arg(long, value_name = "N")]
    rerank: Option<usize>,
}

fn device(name: &str) -> Device {
    match name {
        "gpu" => Device::Gpu,
        "cpu" => Device::Cpu,
        _ => Device::Auto,
    }
}

impl ModelArgs {
    /// `options` with these, for making `scorers`. One that would do nothing is refused.
    pub fn apply(&self, options: ScorerOptions, scorers: &[impl AsRef<str>]) -> Result<ScorerOptions, Failure> {
        let uses = |family: &str| scorers.iter().any(|name| name.as_ref().starts_with(family));
        let has_encoder = self.model.is_some() || options.has_embed_model();
        if self.device == Some(Device::Gpu) && !(uses("llm") || uses("embed") || (uses("auto") && has_encoder)) {
            return Err(Failure::input("`--device gpu` needs a model: name one with `--model`, or a model's scorer"));
        }
        let options = self.device.into_iter().fold(options, ScorerOptions::with_device);
        if self.rerank.is_some() && !uses("llm") && !uses("embed") {
            return Err(Failure::input("`--rerank` needs a model's scorer, such as `--scorer llm-pmi`"));
        }
        let options = self.rerank.into_iter().fold(options, ScorerOptions::with_rerank);
        Ok(match &self.model {
            None => options,
            Some(model) if uses("llm") => options.with_llm_model(model),
            Some(_) if uses("auto") && !cfg!(feature = "embed") => {
                return Err(Failure::input("`--model` is not in this build; it needs the cargo feature `embed`"));
            }
            Some(model) if uses("embed") || uses("auto") => options.with_embed_model(model),
            Some(_) => return Err(Failure::input("`--model` needs the scorer `auto`, or one that runs a model")),
        })
    }
}
