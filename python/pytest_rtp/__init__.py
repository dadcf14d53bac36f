"""The pytest side of rtp: `pytest --rtp` runs the tests that will notice your change first."""
