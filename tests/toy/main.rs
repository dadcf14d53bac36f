//! A language and a runner that rtp does not know, added from outside its crates.

#![cfg(all(feature = "python", feature = "bm25", feature = "reach"))]

mod language;
mod ranking;
#[cfg(all(feature = "run", feature = "trace"))]
mod runner;
#[cfg(all(feature = "live", feature = "mutate", feature = "trace"))]
mod support;
