//! Records small projects with real pytest, and asks the scorers about changes to them.

mod languages;
mod passes;
mod project;
mod released;
mod signals;
mod store;
