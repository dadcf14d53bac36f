"""Runs pytest on behalf of rtp, with the standard library and pytest alone.

The plain run is the project's own command, in which `entry.py` wakes up. For a lead or a
mutant, rtp starts an interpreter of its own and sends it JSON lines: the settings, then one
request for each pytest session. The interpreter goes as far as the setting `pause` says and
waits there. Each session is a fork of it, or a new interpreter where forking is not possible, and
sends its events as JSON lines.

| `pause`      | The interpreter has                                | It serves            |
|--------------|----------------------------------------------------|----------------------|
| `imported`   | imported pytest                                    | mutants              |
| `configured` | read pytest's settings, but no `conftest.py`       | leads                |
| `preloaded`  | imported the project and some of its test files    | watch mode, editors  |
| `collected`  | collected the whole suite                          | mutants              |

The binary carries these files under the package name `rtp_pytest`, so that they cannot clash with
an installed `pytest_rtp` of another version. That is why all imports between them are relative.
"""
