//! Evaluations and fits on a real repository.

mod fitting;
mod history;
mod reports;
mod scorers;
