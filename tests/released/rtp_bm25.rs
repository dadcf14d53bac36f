//! The released items of `rtp-bm25`.

use std::fmt::Debug;

use rtp::Scorer;
use rtp::bm25::{Bm25, Parameters, signals};

implements!(Bm25: Send + Sync + Default + Debug + Scorer);
methods!(Bm25 {
    fn new() -> Self;
    fn with_parameters(parameters: Parameters) -> Self;
});

implements!(Parameters: Send + Sync + Copy + Debug + PartialEq + Default);
const _: Parameters = Parameters::REPIR;
methods!(Parameters {
    fn new(k1: f64, k2: f64, b: f64) -> Option<Self>;
    fn k1(self: &Self) -> f64;
    fn k2(self: &Self) -> f64;
    fn b(self: &Self) -> f64;
});

function!(fn signals() -> Vec<Box<dyn Scorer>>);
