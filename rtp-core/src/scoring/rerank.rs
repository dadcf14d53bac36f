//! Spends a costly scorer only on the best candidates of a cheap one.

use crate::{Prepare, Query, Result, Scorer, Scores};

/// Orders the first `top` candidates of one scorer by another, and leaves the rest as they were.
///
/// The two scorers' scales have nothing in common, so its scores are only ranks, counted from the end.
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
        let mut scores = query.ask(&self.cheap)?;
        let order = scores.order();
        let (best, rest) = order.split_at(self.top.min(order.len()));
        let candidates: Vec<_> = best.iter().map(|&index| query.candidates()[index].clone()).collect();
        let second = query.clone().with_candidates(&candidates).ask(&self.costly)?;
        for (place, &index) in best.iter().enumerate() {
            second.reasons(place).iter().for_each(|reason| scores.explain(index, reason));
        }
        let reordered = second.order().into_iter().map(|place| best[place]).chain(rest.iter().copied());
        for (rank, index) in reordered.enumerate() {
            scores.set(index, (order.len() - rank) as f64);
        }
        Ok(scores)
    }
}
