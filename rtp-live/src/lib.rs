//! rtp-live.
