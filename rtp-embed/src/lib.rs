//! rtp-embed.
