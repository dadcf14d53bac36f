//! Structural scorers for the rtp test prioritizer: edited tests and static reach.
