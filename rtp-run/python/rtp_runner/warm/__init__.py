"""Runs tests in the user's checkout, from an interpreter that has started ahead of them."""
