//! Lexical scorers for the rtp test prioritizer.
