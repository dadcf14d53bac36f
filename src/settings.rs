//! A project's settings, from `rtp.toml` or `[tool.rtp]` in `pyproject.toml`.

use std::path::{Path, PathBuf};

use rtp_core::{Device, StateDir, Workspace};
use rtp_languages::{Languages, RUNNERS};
use serde::Deserialize;

use crate::{ScorerOptions, SetupError};

/// A project's settings. `docs/reference/settings.md` lists them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    scorer: Option<String>,
    base: Option<String>,
    seed: u64,
    weights: Option<PathBuf>,
    bm25: Bm25,
    embed_model: Option<String>,
    llm_model: Option<String>,
    device: Device,
    rerank: usize,
    max_changed_lines: Option<usize>,
    record: Record,
    refine: Refine,
    example_folders: Vec<PathBuf>,
    pub(crate) languages: Vec<String>,
    pub(crate) runners: Vec<String>,
    command: Option<String>,
    exclude: Vec<String>,
    always_run: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Record {
    secret_names: Vec<String>,
    secret_patterns: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "refine"), allow(dead_code))]
struct Refine {
    endpoint: Option<String>,
    model: Option<String>,
    depth: Option<usize>,
    classpath: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Bm25 {
    preset: Preset,
    k1: Option<f64>,
    k2: Option<f64>,
    b: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Preset {
    #[default]
    Paper,
    Repir,
}

#[cfg(feature = "bm25")]
impl Bm25 {
    fn parameters(&self) -> Option<rtp_bm25::Parameters> {
        let preset = match self.preset {
            Preset::Paper => rtp_bm25::Parameters::default(),
            Preset::Repir => rtp_bm25::Parameters::REPIR,
        };
        rtp_bm25::Parameters::new(
            self.k1.unwrap_or(preset.k1()),
            self.k2.unwrap_or(preset.k2()),
            self.b.unwrap_or(preset.b()),
        )
    }
}

#[derive(Deserialize)]
struct PyProject {
    #[serde(default)]
    tool: Tools,
}

#[derive(Default, Deserialize)]
struct Tools {
    #[serde(default)]
    rtp: Settings,
}

impl Settings {
    /// Reads `rtp.toml` if the project has one, and else `pyproject.toml`. An unknown setting is an error.
    pub fn load(workspace: &Workspace) -> Result<Self, SetupError> {
        let read = |name| workspace.read(name).map_err(|error| SetupError::file(name, error));
        let (name, parsed) = match read("rtp.toml")? {
            Some(text) => ("rtp.toml", toml::from_str::<Self>(&text)),
            // A `pyproject.toml` that says nothing to rtp may be as broken as it likes.
            None => match read("pyproject.toml")?.filter(|text| text.contains("rtp")) {
                Some(text) => ("pyproject.toml", toml::from_str::<PyProject>(&text).map(|project| project.tool.rtp)),
                None => return Ok(Self::default()),
            },
        };
        let settings = parsed.map_err(|error| SetupError::file(name, error))?;
        #[cfg(feature = "bm25")]
        if settings.bm25.parameters().is_none() {
            return Err(SetupError::file(name, "in `bm25`, `k1` and `k2` must be above 0, and `b` from 0 to 1"));
        }
        Languages::named(&settings.languages).map_err(|error| SetupError::file(name, error))?;
        if let Some(unknown) = settings.runners.iter().find(|runner| !RUNNERS.contains(&runner.as_str())) {
            return Err(SetupError::file(
                name,
                format!("unknown runner `{unknown}`; there are {}", RUNNERS.join(", ")),
            ));
        }
        if settings.command.as_ref().is_some_and(|line| line.trim().is_empty()) {
            return Err(SetupError::file(name, "`command` is empty"));
        }
        Ok(settings)
    }

    /// The line for the shell that runs the project's tests, if one is set. It starts in the project's root.
    pub fn command(&self) -> Option<&str> {
        self.command.as_deref()
    }

    /// The folders whose tests are neither ranked nor run.
    pub fn excluded_folders(&self) -> Vec<String> {
        self.exclude.clone()
    }

    /// The tests that depend on the outside world, so that their results never carry over.
    pub fn always_run(&self) -> &[String] {
        &self.always_run
    }

    /// The name of the scorer to use.
    pub fn scorer(&self) -> &str {
        self.scorer.as_deref().unwrap_or("auto")
    }

    /// The revision that work is compared with, if one is set.
    pub fn base(&self) -> Option<&str> {
        self.base.as_deref()
    }

    /// Further sources of usage examples, absolute or relative to the project's root.
    pub fn example_folders(&self) -> &[PathBuf] {
        &self.example_folders
    }

    /// The size past which a study skips a commit, if one is set.
    pub fn max_changed_lines(&self) -> Option<usize> {
        self.max_changed_lines
    }

    /// What is kept out of recorded calls.
    #[cfg(feature = "trace")]
    pub fn secrets(&self) -> Result<rtp_trace::calls::Secrets, rtp_trace::calls::Error> {
        rtp_trace::calls::Secrets::new(&self.record.secret_names, &self.record.secret_patterns)
    }

    /// The options for refining tests, as far as they are set.
    #[cfg(feature = "refine")]
    pub fn refine_options(&self) -> rtp_refine::Options {
        let mut options = rtp_refine::Options::default();
        options.seed = self.seed;
        options.depth = self.refine.depth.unwrap_or(options.depth);
        options.classpath.clone_from(&self.refine.classpath);
        options
    }

    /// The URL of the API that the project suggests for refining, if one is set.
    ///
    /// Whoever wrote the project chose it, so send it neither source code nor a key unless the user agrees.
    pub fn refine_endpoint(&self) -> Option<&str> {
        self.refine.endpoint.as_deref()
    }

    /// The name of the model there, if one is set.
    pub fn refine_model(&self) -> Option<&str> {
        self.refine.model.as_deref()
    }

    /// Where models compute.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The scorers' options for the project at `root`, with its state folder.
    pub fn scorer_options(&self, root: impl AsRef<Path>) -> ScorerOptions {
        let state = StateDir::locate(&root);
        let options = ScorerOptions::new().with_cache(state.clone()).with_state(state).with_seed(self.seed);
        // A folder is relative to the project, wherever the command runs.
        let locate = |model: &String| {
            let is_folder = root.as_ref().join(model.trim_end_matches(":int8")).join("config.json").is_file();
            if is_folder { root.as_ref().join(model).display().to_string() } else { model.clone() }
        };
        let mut options = options.with_device(self.device).with_rerank(self.rerank);
        if let Some(model) = &self.embed_model {
            options = options.with_embed_model(locate(model));
        }
        if let Some(model) = &self.llm_model {
            options = options.with_llm_model(locate(model));
        }
        if let Some(weights) = &self.weights {
            options = options.with_weights_file(root.as_ref().join(weights));
        }
        #[cfg(feature = "bm25")]
        let options = options.with_bm25(self.bm25.parameters().unwrap_or_default());
        options
    }
}
