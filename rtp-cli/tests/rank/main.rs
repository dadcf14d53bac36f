//! `rtp rank` as a user meets it: the real binary, on real git repositories.

mod branches;
mod comparisons;
mod flags;
mod formats;
mod hazards;
mod models;
mod outside;
mod patches;
mod repositories;
#[cfg(all(feature = "embed", feature = "llm"))]
#[path = "../refine/server.rs"]
#[expect(dead_code, reason = "the tests of `refine` use the rest")]
mod server;
mod settings;
mod sources;
mod submodules;
mod support;
