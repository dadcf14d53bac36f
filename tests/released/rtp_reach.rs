//! The released items of `rtp-reach`.

use std::fmt::Debug;

use rtp::Scorer;
use rtp::reach::{Edited, Reach, signals};

implements!(Edited: Send + Sync + Copy + Debug + Scorer);
methods!(Edited {
    fn tests() -> Self;
    fn support() -> Self;
    fn files() -> Self;
});

implements!(Reach: Send + Sync + Copy + Debug + Default + Scorer);
methods!(Reach { fn new() -> Self; });

function!(fn signals() -> Vec<Box<dyn Scorer>>);
