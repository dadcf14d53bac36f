//! rtp-refine.
