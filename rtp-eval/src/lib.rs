//! Datasets of faults, APFD and its relatives, and comparisons of scorers.
