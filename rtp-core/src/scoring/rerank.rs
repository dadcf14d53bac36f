//! Spends a costly scorer only on the best candidates of a cheap one.

use crate::{Prepare, Query, Result, Scorer, Scores};

/// Orders the first `top` candidates of one scorer by another, and leaves the rest as they were.
///
/// The two scorers' scales have nothing in common, so its scores are only ranks, counted from the end.
///
/// ```
/// # use rtp_core::*;
/// # let snapshot = Workspace::in_memory().snapshot(&Cancel::new())?;
/// # let change = Change::from_texts([("tax.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
/// let rerank = Rerank::new(Scores::from_iter([3.0, 2.0, 1.0]), Scores::from_iter([0.1, 0.9]), 2);
/// let candidates = snapshot.candidates_for(["t.py::a", "t.py::b", "t.py::c"]);
/// let ranking = Ranking::new(&rerank, &Query::new(&snapshot, &change, &candidates))?;
/// assert!(ranking.ids().eq(["t.py::b", "t.py::a", "t.py::c"]));
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Rerank<Cheap, Costly> {
    name: String,
    cheap: Cheap,
    costly: Costly,
    top: usize,
}

impl<Cheap: Scorer, Costly: Scorer> Rerank<Cheap, Costly> {
    /// Reranks the first `top` of `cheap` with `costly`.
    pub fn new(cheap: Cheap, costly: Costly, top: usize) -> Self {
        Self { name: format!("{}+{}", cheap.name(), costly.name()), cheap, costly, top }
    }
}

impl<Cheap: Scorer, Costly: Scorer> Scorer for Rerank<Cheap, Costly> {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.cheap.prepare(project)?;
        self.costly.prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let mut scores = query.clone().without_subset().ask(&self.cheap)?;
        // Asking again about the anchors would cost the costly scorer more than steady reasons are worth.
        scores.anchors.clear();
        let order: Vec<usize> = scores.order().into_iter().map(|index| index as usize).collect();
        let (best, rest) = order.split_at(self.top.min(order.len()));
        let candidates: Vec<_> = best.iter().map(|&index| query.candidates()[index].clone()).collect();
        let mut second = query.clone().with_candidates(&candidates).ask(&self.costly)?;
        for (place, &index) in best.iter().enumerate() {
            if let Some(reasons) = second.all_reasons(place) {
                scores.add_reasons(index, reasons);
            }
        }
        let reordered = second.order().into_iter().map(|place| best[place as usize]).chain(rest.iter().copied());
        for (rank, index) in reordered.enumerate() {
            scores.set(index, (order.len() - rank) as f64);
        }
        Ok(scores)
    }
}
