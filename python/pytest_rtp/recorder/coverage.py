"""What the recorder gathers of a test, before it is written."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# The flag that a function's code has and the body of a class or module lacks.
_CO_OPTIMIZED = 1


class Body:
    """The body of a function, class or module, by its file and its first line. A module's is 0."""

    __slots__ = ("first", "path", "trace_ids")

    def __init__(self, path: str, first: int) -> None:
        self.path = path
        self.first = first
        # The spool's number for each set of its lines that was written.
        self.trace_ids: dict[frozenset[int], int | None] = {}


class Code(Body):
    """A body that runs in this process, and the lines it has run since they were last taken."""

    __slots__ = ("all_lines", "code", "import_lines", "is_function", "lines", "tracer")

    def __init__(self, code: CodeType, path: str) -> None:
        super().__init__(path, 0 if code.co_name == "<module>" else code.co_firstlineno)
        self.code = code
        self.is_function = bool(code.co_flags & _CO_OPTIMIZED)
        self.lines: set[int] = set()
        # Those of `lines` that ran because a module was being imported.
        self.import_lines: set[int] = set()
        self.all_lines: frozenset[int] = frozenset()
        self.tracer: Any = None


class Coverage:
    """What ran during one test, or one fixture that several tests share."""

    def __init__(self) -> None:
        self.ran: list[tuple[Body, frozenset[int]]] = []
        # What an import ran, which later tests rely on without running it again.
        self.imported: list[tuple[Body, frozenset[int]]] = []
        self.opened: set[str] = set()
        # Whether a child process may have run code of the project unseen.
        self.untraced = False
