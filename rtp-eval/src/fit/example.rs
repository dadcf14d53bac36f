//! One case as the loss sees it: the signals' answers about each edit that holds a fault.

use std::collections::BTreeMap;
use std::ops::Range;

use rtp_core::{Edit, Scores};

use crate::{Case, Fault};

/// Of the tests that fail for the same faults, so many of the most prominent are kept, and a sample of about so many
/// stands for the rest. That makes the fit as quick on a large suite as on a small one.
const TESTS_KEPT: usize = 100;

/// Its rows are tests, once for each edit.
#[derive(Clone, Debug, Default)]
pub(super) struct Example {
    /// For each weight, what it is multiplied by in each row. An empty column is all zeros.
    pub columns: Vec<Vec<f32>>,
    /// For each row, the logarithm of how many tests it stands for.
    pub offsets: Vec<f64>,
    /// The rows of each edit.
    pub edits: Vec<Range<usize>>,
    /// For each fault, its failing rows, each with the logarithm of the chance that the fault is in that row's edit.
    pub faults: Vec<Vec<(usize, f64)>>,
}

impl Example {
    /// `answers` has every signal's scores for each of `edits`, or `None` for an edit that other weights rank.
    pub fn new(case: &Case, edits: &[Edit], answers: &[Option<&[Scores]>]) -> Self {
        let faults = Vec::from_iter(case.detected());
        let mut fails_for: Vec<Vec<usize>> = vec![Vec::new(); case.tests().len()];
        for (number, fault) in faults.iter().enumerate() {
            fault.failed().iter().for_each(|&test| fails_for[test].push(number));
        }
        let risk = |edit: usize| edits.get(edit).map_or(1.0, |edit| edit.risk);
        let may_hold = |edit: usize, fault: &Fault| edits.get(edit).is_none_or(|edit| may_hold(edit, fault, case));

        let mut example = Self { faults: vec![Vec::new(); faults.len()], ..Self::default() };
        for (edit, signals) in answers.iter().enumerate().filter_map(|(edit, signals)| Some((edit, (*signals)?))) {
            let held = Vec::from_iter(faults.iter().map(|fault| may_hold(edit, fault)));
            if !held.contains(&true) {
                continue;
            }
            let first_row = example.offsets.len();
            for (row, test) in (first_row..).zip(example.add_rows(signals, &fails_for)) {
                for &fault in fails_for[test].iter().filter(|&&fault| held[fault]) {
                    let all: f64 = (0..answers.len()).filter(|&other| may_hold(other, faults[fault])).map(risk).sum();
                    example.faults[fault].push((row, (risk(edit) / all).ln()));
                }
            }
            example.edits.push(first_row..example.offsets.len());
        }
        example.faults.retain(|rows| !rows.is_empty());
        // What is the same in every row moves no softmax, and most columns are so.
        example
            .columns
            .iter_mut()
            .filter(|column| column.windows(2).all(|pair| pair[0] == pair[1]))
            .for_each(Vec::clear);
        example
    }

    /// Adds the rows of one edit, and returns their tests.
    fn add_rows(&mut self, signals: &[Scores], fails_for: &[Vec<usize>]) -> Vec<usize> {
        let scaled: Vec<Vec<Option<f64>>> = signals.iter().map(|scores| scores.scaled().collect()).collect();
        let prominence = Vec::from_iter(
            (0..fails_for.len()).map(|test| scaled.iter().filter_map(|signal| signal[test]).sum::<f64>()),
        );
        let mut alike: BTreeMap<&[usize], Vec<usize>> = BTreeMap::new();
        fails_for.iter().enumerate().for_each(|(test, faults)| alike.entry(faults).or_default().push(test));

        let mut tests = Vec::new();
        for mut group in alike.into_values() {
            group.sort_by(|&a, &b| prominence[b].total_cmp(&prominence[a]));
            let (kept, rest) = group.split_at(group.len().min(TESTS_KEPT));
            for run in kept.chunks(1).chain(rest.chunks(rest.len().div_ceil(TESTS_KEPT).max(1))) {
                tests.push(run[run.len() / 2]);
                self.offsets.push((run.len() as f64).ln());
            }
        }
        // The three parts of a `Weight` multiply these.
        let parts: [fn(Option<f64>) -> f64; 3] = [
            |scaled| scaled.unwrap_or(0.0),
            |scaled| scaled.unwrap_or(0.0).sqrt(),
            |scaled| f64::from(scaled.is_none()),
        ];
        self.columns.resize(3 * signals.len(), Vec::new());
        for (column, (signal, part)) in
            self.columns.iter_mut().zip(scaled.iter().flat_map(|it| parts.map(|part| (it, part))))
        {
            column.extend(tests.iter().map(|&test| part(signal[test]) as f32));
        }
        tests
    }
}

/// Whether an edit has a mutant's line, or is in one of the files that a revert or a break swaps.
fn may_hold(edit: &Edit, fault: &Fault, case: &Case) -> bool {
    edit.change.chunks().iter().any(|chunk| match fault.site() {
        Some(site) => chunk.path() == site.file() && chunk.new_lines().contains(&site.line()),
        None => case.files().iter().any(|path| path == chunk.path()),
    })
}
