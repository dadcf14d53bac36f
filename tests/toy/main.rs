//! A language that rtp does not know, added from outside its crates.

#![cfg(all(feature = "python", feature = "bm25", feature = "reach"))]

mod language;
mod ranking;
