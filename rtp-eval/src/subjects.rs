//! Several datasets that are measured together, each with its clone and perhaps its recorded runs.

use std::path::PathBuf;

use crate::{Dataset, Result, Subject};

/// The subjects of one evaluation or fit, without and with their recorded runs.
#[derive(Debug)]
pub struct Subjects {
    paths: Vec<PathBuf>,
    cold: Vec<Subject>,
    warm: Option<Vec<Subject>>,
}

impl Subjects {
    /// Pairs each dataset with the clone at the same place in `clones`. For `among` see
    /// [`Subject::with_faults_hidden_among`].
    pub fn read(datasets: &[PathBuf], clones: &[PathBuf], among: &[usize]) -> Result<Self> {
        let mut cold = Vec::new();
        for (path, clone) in datasets.iter().zip(clones) {
            let mut dataset = Dataset::read(path)?;
            // Reports go by name, so datasets whose files have the same name are called by their paths.
            if datasets.iter().filter(|other| other.file_stem() == path.file_stem()).count() > 1 {
                dataset = dataset.with_name(path.display().to_string());
            }
            cold.push(Subject::new(dataset, clone)?.with_faults_hidden_among(among));
        }
        Ok(Self { paths: datasets.to_vec(), cold, warm: None })
    }

    /// Gives each dataset the folder of recorded runs at the same place in `folders`. On an error none gets any.
    pub fn add_states(&mut self, folders: &[PathBuf]) -> Result<()> {
        let warm = self.cold.iter().zip(folders).map(|(subject, folder)| subject.clone().with_states(folder));
        self.warm = Some(warm.collect::<Result<_>>()?);
        Ok(())
    }

    /// Gives each `NAME.jsonl` the folder `NAME.states` beside it, unless no dataset has one.
    pub fn add_states_beside_datasets(&mut self) -> Result<()> {
        let folders: Vec<_> = self.paths.iter().map(|path| Dataset::states_beside(path)).collect();
        if folders.iter().any(|folder| folder.is_dir()) { self.add_states(&folders) } else { Ok(()) }
    }

    /// Those subjects that have the folder `NAME.states` beside them, with it. A fit can do without the others.
    pub fn with_any_states(&self) -> Vec<Subject> {
        self.each_with_any_states().into_iter().filter(Subject::has_states).collect()
    }

    /// Every subject, with the folder `NAME.states` if it has one.
    pub fn each_with_any_states(&self) -> Vec<Subject> {
        let with_states = |(subject, path): (&Subject, &PathBuf)| {
            subject.clone().with_states(Dataset::states_beside(path)).unwrap_or_else(|_| subject.clone())
        };
        self.warm.clone().unwrap_or_else(|| self.cold.iter().zip(&self.paths).map(with_states).collect())
    }

    /// The subjects without recorded runs.
    pub fn cold(&self) -> &[Subject] {
        &self.cold
    }

    /// The same with their recorded runs, if every one has some.
    pub fn warm(&self) -> Option<&[Subject]> {
        self.warm.as_deref()
    }
}
