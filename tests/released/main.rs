//! A program that uses every public item of release 0.1.0 (commit a42d3ba) by its path and signature.
//!
//! The test is that it compiles. If it stops compiling, users' code does too: restore the item and leave these
//! files as they are. Items that the documentation hides are not promised, and are not named here.

#![allow(dead_code, reason = "nothing here is meant to be called")]
#![allow(clippy::all, reason = "the signatures are the release's, whatever later lints think of them")]
#![allow(deprecated, reason = "a deprecated item still works")]
// See `methods!`.
#![deny(unconditional_recursion)]

#[macro_use]
mod checks;

#[cfg(all(feature = "bm25", feature = "refine"))]
mod facade;
#[cfg(feature = "bm25")]
mod rtp_bm25;
#[cfg(all(feature = "python", feature = "git"))]
mod rtp_core;
#[cfg(feature = "embed")]
mod rtp_embed;
#[cfg(feature = "eval")]
mod rtp_eval;
#[cfg(all(feature = "live", feature = "mutate"))]
mod rtp_live;
#[cfg(feature = "llm")]
mod rtp_llm;
#[cfg(all(feature = "mutate", feature = "eval", feature = "trace"))]
mod rtp_mutate;
#[cfg(feature = "reach")]
mod rtp_reach;
#[cfg(all(feature = "refine", feature = "mutate"))]
mod rtp_refine;
#[cfg(feature = "mutate")]
mod rtp_run;
#[cfg(feature = "trace")]
mod rtp_trace;
