//! Finds the first syntax error in a Python file, without a full grammar.
//!
//! It checks strings, brackets, indentation, the order of clauses, and that operands and operators
//! alternate. It accepts everything that some Python 3 accepts. It misses errors that only a full grammar can
//! tell, such as assigning to a call, and those inside the fields of f-strings.

mod blocks;
mod expressions;
mod statements;
mod words;

pub(super) use blocks::first_error;
