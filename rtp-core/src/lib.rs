//! Changes, test suites and the Scorer trait of the rtp test prioritizer.
