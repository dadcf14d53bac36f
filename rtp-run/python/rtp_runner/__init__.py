"""Runs pytest on behalf of rtp, with the standard library and pytest alone.

rtp starts ``python -m rtp_runner`` and sends JSON lines on its standard input: the settings,
then one request for each run. Every run is a child process that writes its results to a file.
"""
