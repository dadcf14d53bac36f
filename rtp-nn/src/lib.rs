//! rtp-nn.
