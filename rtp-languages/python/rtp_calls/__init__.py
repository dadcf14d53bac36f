"""Records the calls of a Python program for `rtp record`, with the standard library alone.

It runs in the middle of a program that may have mocked anything. So its modules bind the functions
that they need when they are imported, and take this copy of the built-in ones.
"""

import builtins

__all__ = ["__builtins__"]
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]
