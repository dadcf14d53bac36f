//! `rtp rank` as a user meets it: the real binary, on real git repositories.

mod comparisons;
mod flags;
mod hazards;
mod models;
mod patches;
mod repositories;
mod settings;
mod sources;
mod support;
