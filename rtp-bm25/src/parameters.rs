//! The free parameters of BM25.

/// The free parameters of BM25. The default is the paper's: `k1 = k2 = 10` and `b = 0.3`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    k1: f64,
    k2: f64,
    b: f64,
}

impl Parameters {
    /// The values of REPiR, which suit larger changes: `k1 = 1`, `k2 = 1000` and `b = 0.3`.
    pub const REPIR: Self = Self { k1: 1.0, k2: 1000.0, b: 0.3 };

    /// Returns `None` unless `k1` and `k2` are finite and above zero, and `b` is from 0 to 1.
    pub fn new(k1: f64, k2: f64, b: f64) -> Option<Self> {
        ([k1, k2].iter().all(|k| k.is_finite() && *k > 0.0) && (0.0..=1.0).contains(&b)).then_some(Self { k1, k2, b })
    }

    /// How slowly repeats of a term in a test stop counting.
    pub fn k1(&self) -> f64 {
        self.k1
    }

    /// How slowly repeats of a term in the change stop counting.
    pub fn k2(&self) -> f64 {
        self.k2
    }

    /// How much a test's length counts against it.
    pub fn b(&self) -> f64 {
        self.b
    }

    /// For the field signals, where repeats of a word say less than they do in a whole chunk.
    pub(crate) const FIELDS: Self = Self { k1: 4.0, k2: 2.0, b: 0.5 };
}

impl Default for Parameters {
    fn default() -> Self {
        Self { k1: 10.0, k2: 10.0, b: 0.3 }
    }
}
