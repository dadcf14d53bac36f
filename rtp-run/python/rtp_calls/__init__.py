"""Records the calls of a Python program for `rtp record`, with the standard library alone.

It runs in the middle of a program that may have mocked anything, so its modules bind the functions
that they need when they are imported.
"""
