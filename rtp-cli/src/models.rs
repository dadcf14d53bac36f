//! The options that choose a model, its device, and how many tests it sees.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rtp::{Device, EndpointFlags, ScorerOptions};

use crate::{Failure, Project};

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelArgs {
    /// A preset, a hub's OWNER/NAME[@REVISION], or a folder
    ///
    /// It is the language model if `llm`, `llm-pmi` or `gar` is the scorer: `smollm` (the default) or `stablecode`, which
    /// is not under an open-source licence. Otherwise it is the encoder, which `auto` then blends in: `minilm` (the
    /// default of `embed`), `unixcoder` or a folder of `rtp train`. With `:int8` after it, an encoder runs in 8 bits.
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<String>,
    /// Where a model computes [default: auto]
    #[arg(long, value_parser = device_parser())]
    device: Option<Device>,
    /// Give a model's scorer only the first N tests of `auto`
    #[arg(long, value_name = "N")]
    rerank: Option<usize>,
    /// Send the change to this OpenAI-compatible API for the draft of `gar`; --model is the model's name there
    #[arg(long, value_name = "URL", value_hint = clap::ValueHint::Url, requires = "model")]
    endpoint: Option<String>,
}

pub fn device_parser() -> impl TypedValueParser<Value = Device> {
    PossibleValuesParser::new(["auto", "gpu", "cpu"]).map(|name| match name.as_str() {
        "gpu" => Device::Gpu,
        "cpu" => Device::Cpu,
        _ => Device::Auto,
    })
}

impl ModelArgs {
    /// `options` with these, for making `scorers`. One that would do nothing is refused.
    pub fn apply(
        &self,
        project: &Project,
        mut options: ScorerOptions,
        scorers: &[impl AsRef<str>],
    ) -> Result<ScorerOptions, Failure> {
        let uses = |family: &str| scorers.iter().any(|name| name.as_ref().starts_with(family));
        let uses_decoder = uses("llm") || uses("gar");
        let has_encoder = self.model.is_some() || options.has_embed_model();
        if self.device == Some(Device::Gpu) && !(uses_decoder || uses("embed") || (uses("auto") && has_encoder)) {
            return Err(Failure::input("`--device gpu` needs a model: name one with `--model`, or a model's scorer"));
        }
        if let Some(device) = self.device {
            options = options.with_device(device);
        }
        if self.rerank.is_some() && !uses_decoder && !uses("embed") {
            return Err(Failure::input("`--rerank` needs a model's scorer, such as `--scorer llm-pmi`"));
        }
        if let Some(top) = self.rerank {
            options = options.with_rerank(top);
        }
        if self.endpoint.is_some() {
            if !uses("gar") {
                return Err(Failure::input("`--endpoint` needs the scorer `gar`"));
            }
            let mut flags = EndpointFlags::default();
            flags.endpoint.clone_from(&self.endpoint);
            flags.model.clone_from(&self.model);
            return Ok(options.with_endpoint(flags.endpoint(&project.settings()?, project.state())?));
        }
        Ok(match &self.model {
            None => options,
            Some(model) if uses_decoder => options.with_llm_model(model),
            Some(_) if uses("auto") && !cfg!(feature = "embed") => {
                return Err(Failure::input("`--model` is not in this build; it needs the cargo feature `embed`"));
            }
            Some(model) if uses("embed") || uses("auto") => options.with_embed_model(model),
            Some(_) => return Err(Failure::input("`--model` needs the scorer `auto`, or one that runs a model")),
        })
    }
}
