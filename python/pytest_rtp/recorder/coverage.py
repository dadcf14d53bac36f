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

    __slots__ = (
        "all_lines",
        "code",
        "import_lines",
        "is_function",
        "lines",
        "number",
        "tests",
        "tracer",
    )

    def __init__(self, code: CodeType, path: str) -> None:
        super().__init__(path, 0 if code.co_name == "<module>" else code.co_firstlineno)
        self.code = code
        self.is_function = bool(code.co_flags & _CO_OPTIMIZED)
        self.lines: set[int] = set()
        # Those of `lines` that ran because a module was being imported.
        self.import_lines: set[int] = set()
        self.all_lines: frozenset[int] = frozenset()
        # The spool's number for all its lines, once they were written.
        self.number: int | None = None
        self.tracer: Any = None
        # In how many tests it has run, as far as that is of interest.
        self.tests = 0

    def find_all_lines(self) -> frozenset[int]:
        if not self.all_lines:
            import dis

            starts = {line for _, line in dis.findlinestarts(self.code) if line}
            self.all_lines = frozenset(starts - {self.code.co_firstlineno} or starts)
        return self.all_lines


class Coverage:
    """What ran during one test, or one fixture that several tests share."""

    def __init__(self) -> None:
        self.ran: list[tuple[Body, frozenset[int]]] = []
        # The bodies that ran, where their lines are not known.
        self.called: list[Code] = []
        # What an import ran, which later tests rely on without running it again.
        self.imported: list[tuple[Body, frozenset[int]]] = []
        self.opened: set[str] = set()
        # Its other inputs, as `reads` spells them.
        self.read: set[str] = set()
        # Whether a child process may have run code of the project unseen.
        self.untraced = False

    def is_empty(self) -> bool:
        return not (self.ran or self.called or self.read or self.opened or self.untraced)

    def add(self, other: Coverage) -> None:
        self.ran += other.ran
        self.called += other.called
        self.imported += other.imported
        self.opened |= other.opened
        self.read |= other.read
        self.untraced |= other.untraced
