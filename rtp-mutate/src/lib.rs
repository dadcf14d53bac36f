//! Change-based mutation testing, over one change or a history.
