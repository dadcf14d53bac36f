//! rtp-llm.
