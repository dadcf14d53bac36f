//! The durations that shards are dealt by: one file in the project, so that every machine reads the same.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rtp_core::{Error, Result, TestId};
use rtp_trace::Records;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;
/// The cases of a function are listed one by one if it takes more than this share of the suite's time.
const LARGE_SHARE: f64 = 1.0 / 256.0;

/// Microseconds by id. They are whole numbers, so that sums are the same on every machine.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Durations {
    version: u32,
    /// A function's id stands for all its cases together.
    #[serde(default)]
    pub(crate) tests: BTreeMap<String, u32>,
    #[serde(default)]
    fixtures: BTreeMap<String, u32>,
}

impl Durations {
    /// The file's name in the project's root.
    pub const FILE_NAME: &str = ".rtp-durations.json";

    /// What to say of shards that were dealt without the file.
    pub fn missing() -> String {
        let name = Self::FILE_NAME;
        format!(
            "the project has no {name}, so the shards were dealt by numbers of tests; `rtp runs durations` writes it"
        )
    }

    /// Those of the recorded runs.
    pub fn recorded(records: &Records) -> Self {
        let micros = |time: Duration| u32::try_from(time.as_micros()).unwrap_or(u32::MAX);
        let (cases, fixtures) = records.durations();
        let mut functions: BTreeMap<&str, Duration> = BTreeMap::new();
        cases
            .iter()
            .for_each(|(id, time)| *functions.entry(TestId::new(id).without_case().as_str()).or_default() += *time);
        let large = functions.values().sum::<Duration>().mul_f64(LARGE_SHARE);
        let listed = cases.iter().map(|(id, time)| {
            let function = TestId::new(id).without_case().as_str();
            if functions[function] > large {
                (id.clone(), micros(*time))
            } else {
                (function.to_owned(), micros(functions[function]))
            }
        });
        let fixtures = fixtures.into_iter().map(|(key, time)| (key, micros(time))).collect();
        Self { version: VERSION, tests: listed.collect(), fixtures }
    }

    /// Those of the project at `root`; none if it has no such file.
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(Self::FILE_NAME);
        let unusable = |problem: String| Error::malformed(&path, problem);
        let bytes = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Ok(file) if !file.is_file() || file.len() > MAX_BYTES => {
                return Err(unusable("it is not a file of at most 256 MiB".into()));
            }
            _ => std::fs::read(&path).map_err(|error| unusable(error.to_string()))?,
        };
        let text = rtp_core::decode(&bytes).ok_or_else(|| unusable("it is not text".to_owned()))?;
        let durations: Self = serde_json::from_str(&text)
            .map_err(|error| unusable(format!("{error}; `rtp runs durations` writes it anew")))?;
        match durations.version {
            ..=VERSION => Ok(durations),
            newer => Err(unusable(format!("it has format {newer}, and this rtp reads up to {VERSION}; upgrade rtp"))),
        }
    }

    /// The text of the file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Whether no test has a duration.
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub(crate) fn fixture(&self, key: &str) -> Option<Duration> {
        self.fixtures.get(key).map(|&micros| Duration::from_micros(micros.into()))
    }
}
