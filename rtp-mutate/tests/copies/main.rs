//! Scratch copies, the runs of real pytest in them, and campaigns over those runs.

mod campaign;
#[path = "../common/mod.rs"]
mod common;
mod files;
mod misbehaviour;
mod runner;
