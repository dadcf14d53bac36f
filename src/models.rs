//! The scorers that run a model. Each loads it in its first `prepare`, where someone is listening to the download.

use rtp_core::{Device, Error, Event, Prepare, Query, Result, Scorer, Scores, StateDir};

use crate::SetupError;

type Load = fn(&str, &Models, &(dyn Fn(Event<'_>) + Sync)) -> Result<Box<dyn Scorer>>;

/// What [`ScorerOptions`](crate::ScorerOptions) knows of models.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(all(feature = "embed", feature = "llm")), allow(dead_code, reason = "only a model reads them"))]
pub(crate) struct Models {
    pub embed: Option<String>,
    pub llm: Option<String>,
    pub device: Device,
    pub cache: Option<StateDir>,
    /// Drafts for `gar`, in place of the language model.
    #[cfg(feature = "refine")]
    pub endpoint: Option<rtp_refine::Endpoint>,
}

impl Models {
    /// The scorer `name`, which is one of those that run a model.
    pub fn scorer(&self, name: &str) -> Result<impl Scorer + use<>, SetupError> {
        let (feature, load) = match name {
            "gar" => (if EMBED.is_none() { "embed" } else { "llm" }, GAR),
            "llm" | "llm-pmi" => ("llm", LLM),
            _ => ("embed", EMBED),
        };
        let load = load.ok_or_else(|| SetupError::FeatureOff { name: name.to_owned(), feature })?;
        Ok(Deferred { name: name.to_owned(), models: self.clone(), load, loaded: None })
    }

    #[cfg(feature = "embed")]
    pub fn encoder(&self) -> &str {
        self.embed.as_deref().unwrap_or("minilm")
    }

    #[cfg(feature = "llm")]
    pub fn language_model(&self) -> &str {
        self.llm.as_deref().unwrap_or("smollm")
    }

    /// Who drafts a test for `gar`: a model behind a chat endpoint, or one in this process.
    #[cfg(all(feature = "embed", feature = "llm"))]
    fn drafter(&self, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<rtp_embed::Drafter> {
        #[cfg(feature = "refine")]
        if let Some(endpoint) = self.endpoint.clone() {
            return Ok(Box::new(move |change, _| ask_for_draft(&endpoint, change)));
        }
        let decoder = rtp_llm::Decoder::load(self.language_model(), self.device, listener)?;
        let writer = rtp_llm::Writer::new(decoder);
        Ok(Box::new(move |change, cancel| writer.draft_test(change, cancel)))
    }

    /// What `auto` gains if an encoder is named.
    pub fn signal(&self) -> Option<Box<dyn Scorer>> {
        self.embed.as_ref().map(|_| Box::new(Signal(self.scorer("embed").ok())) as _)
    }
}

const EMBED: Option<Load> = cfg_select! {
    feature = "embed" => Some(|name, models, listener| {
        use rtp_embed::{Encoder, Similarity};
        let encoder = Encoder::load(models.encoder(), models.device, listener)?;
        let scorer = if name == "embed" { Similarity::closest_chunk(encoder) } else { Similarity::whole_change(encoder) };
        match &models.cache {
            Some(state) => Ok(Box::new(scorer.with_cache(state.clone()))),
            None => Ok(Box::new(scorer)),
        }
    }),
    _ => None,
};

const LLM: Option<Load> = cfg_select! {
    feature = "llm" => Some(|name, models, listener| {
        use rtp_llm::{Decoder, Likelihood};
        let decoder = Decoder::load(models.language_model(), models.device, listener)?;
        let scorer = if name == "llm" { Likelihood::plain(decoder) } else { Likelihood::pmi(decoder) };
        match &models.cache {
            Some(state) => Ok(Box::new(scorer.with_cache(state.clone()))),
            None => Ok(Box::new(scorer)),
        }
    }),
    _ => None,
};

const GAR: Option<Load> = cfg_select! {
    all(feature = "embed", feature = "llm") => Some(|_, models, listener| {
        use rtp_embed::{Encoder, Similarity};
        let encoder = Encoder::load(models.encoder(), models.device, listener)?;
        let scorer = Similarity::nearest_to_draft(encoder, models.drafter(listener)?);
        match &models.cache {
            Some(state) => Ok(Box::new(scorer.with_cache(state.clone()))),
            None => Ok(Box::new(scorer)),
        }
    }),
    _ => None,
};

#[cfg(all(feature = "embed", feature = "llm", feature = "refine"))]
fn ask_for_draft(endpoint: &rtp_refine::Endpoint, change: &str) -> Result<String> {
    use rtp_refine::{Chat, Request};
    /// The end of a larger change is not sent.
    const MAX_BYTES: usize = 16 << 10;
    const WISH: &str =
        "Write one short unit test that would fail if this change were wrong. Answer with its code alone.";

    let change = &change[..change.floor_char_boundary(MAX_BYTES)];
    let answer = endpoint.answer(&Request::asking(format!("{change}\n{WISH}"))).map_err(Error::other)?;
    // Chat models fence their code, whatever they are told.
    let fenced = answer.split("```").nth(1).and_then(|block| block.split_once('\n'));
    Ok(fenced.map_or(answer.as_str(), |(_, code)| code).to_owned())
}

struct Deferred {
    name: String,
    models: Models,
    load: Load,
    loaded: Option<Box<dyn Scorer>>,
}

impl Scorer for Deferred {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        match &mut self.loaded {
            Some(scorer) => scorer.prepare(project),
            empty => {
                empty.insert((self.load)(&self.name, &self.models, &|event| project.report(event))?).prepare(project)
            }
        }
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        self.loaded.as_ref().ok_or_else(|| Error::unprepared(&self.name))?.score(query)
    }
}

/// `embed` as a signal: how far a cosine is above the lowest. Models differ in what they give unrelated texts, and
/// one weight has to suit them all.
///
/// It is empty in a build without `embed`, since a team shares its settings and not its builds.
struct Signal<S>(Option<S>);

impl<S: Scorer> Scorer for Signal<S> {
    fn name(&self) -> &str {
        "embed"
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        if let Some(scorer) = &mut self.0 {
            return scorer.prepare(project);
        }
        project.report(Event::Note("`auto` goes without its model, since this build lacks the cargo feature `embed`"));
        Ok(())
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let Some(scorer) = &self.0 else { return Ok(Scores::zeros(query.candidates().len())) };
        let mut scores = query.ask(scorer)?;
        let lowest = scores.iter().flatten().fold(f64::MAX, f64::min);
        (0..scores.len()).for_each(|at| scores.set(at, scores.get(at).map_or(0.0, |cosine| cosine - lowest)));
        Ok(scores)
    }
}
