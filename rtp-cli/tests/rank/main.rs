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
mod settings;
mod sources;
mod submodules;
mod support;
