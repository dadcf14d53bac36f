"""Samples the calls of each function, and fits them together from their starts and ends."""

from __future__ import annotations

from itertools import islice
from types import CodeType, FrameType

from . import __builtins__  # noqa: F401
from .redaction import Secrets
from .sources import Sources
from .spool import Spool
from .values import ITEMS, Copier, ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

_CO_VARARGS, _CO_VARKEYWORDS = 0x4, 0x8
_CO_YIELDS = 0x20 | 0x200

# By a call's depth under a sampled one: how many of its callees are kept, how many values, and
# how many levels of each argument and of the receiver.
_NESTED = (8, 4, 0)
_VALUES = (64, 16, 8)
_LEVELS = (3, 1, 1)
_RECEIVER_LEVELS = (2, 1, 0)
# Frames of other code, such as decorators, that may stand between a caller and its callee.
_FOREIGN_FRAMES = 6
# After this many calls a function is no longer watched at all, so that hot loops run at full speed.
_RETIREMENT = 10_000


class OpenCall:
    def __init__(self, record: dict[str, Any], depth: int) -> None:
        self.record = record
        self.depth = depth
        self.raised: tuple[int, object] | None = None


class Function:
    def __init__(self, code: CodeType, names: dict[str, object]) -> None:
        # Holding the code keeps its `id`, by which it is found, from being used again.
        self.code = code
        self.names = names
        self.open: dict[int, OpenCall] = {}
        self.calls = 0
        self.next_sample = 0.0
        self.tries = 0
        self.inputs: set[int] = set()

    @property
    def retired(self) -> bool:
        return self.calls > _RETIREMENT and self.next_sample == float("inf")

    def keeps(self, inputs: int, samples: int) -> bool:
        """Takes the first calls one by one and then ever fewer, to see more than a run's start."""
        new = inputs not in self.inputs
        self.inputs.add(inputs)
        self.tries += 1
        if len(self.inputs) >= samples or self.tries >= 4 * samples:
            self.next_sample = float("inf")
        else:
            self.next_sample = self.calls + 1.25 ** min(self.tries - samples // 2, 18)
        return new


class Recorder:
    def __init__(self, sources: Sources, secrets: Secrets, spool: Spool, samples: int) -> None:
        self._sources = sources
        self._secrets = secrets
        self._samples = samples
        self.spool = spool
        self.functions: dict[int, Function] = {}

    def module_started(self, frame: FrameType) -> None:
        for code, names in self._sources.functions(frame.f_code, frame.f_globals):
            self.functions.setdefault(id(code), Function(code, names))

    def started(self, function: Function, frame: FrameType) -> bool:
        """Returns whether the end of this call is wanted."""
        function.calls += 1
        function.open.pop(id(frame), None)
        caller = self._caller(frame)
        due = function.calls >= function.next_sample
        if due:
            depth = 0
        elif caller is not None:
            depth = caller.depth + 1
        else:
            return False
        record = self._entry(function, frame, depth)
        # Arguments tell calls apart where there are any, since a receiver is seldom the same twice.
        if due and not function.keeps(hash(repr(record["arguments"] or record)), self._samples):
            if caller is None:
                return False
            depth = caller.depth + 1
        if caller is not None:
            caller.record["nested"].append(record)
        if not function.code.co_flags & _CO_YIELDS:
            function.open[id(frame)] = OpenCall(record, depth)
            return True
        if depth == 0:
            self.spool.write(record)
        return False

    def result(self, function: Function, call: OpenCall, value: object) -> object:
        copier = Copier(self._secrets, _VALUES[call.depth])
        return {"returned": copier.named(function.code.co_name, value, _LEVELS[call.depth])}

    def exception(self, call: OpenCall, error: object) -> object:
        return {"raised": Copier(self._secrets, _VALUES[call.depth]).copy(error, 1)}

    def ended(self, function: Function, frame: FrameType, outcome: object) -> None:
        call = function.open.pop(id(frame))
        call.record["outcome"] = outcome
        if call.depth == 0:
            self.spool.write(call.record)

    def _caller(self, frame: FrameType) -> OpenCall | None:
        """The call being recorded that made this one, if it has room for another."""
        outer = frame.f_back
        for _ in range(_FOREIGN_FRAMES):
            if outer is None:
                break
            function = self.functions.get(id(outer.f_code))
            if function is not None:
                call = function.open.get(id(outer))
                has_room = call is not None and len(call.record["nested"]) < _NESTED[call.depth]
                return call if has_room else None
            outer = outer.f_back
        return None

    def _entry(self, function: Function, frame: FrameType, depth: int) -> dict[str, Any]:
        code, copier = function.code, Copier(self._secrets, _VALUES[depth])
        arguments = list(_arguments(code, frame.f_locals))
        record: dict[str, Any] = {**function.names, "arguments": [], "outcome": "unknown"}
        receiver = None
        if "class" in record and code.co_argcount:
            name, first = arguments[0]
            owner = "." + record["class"]
            is_class = issubclass(type(first), type)
            bases = ancestors(first if is_class and name != "self" else type(first))
            if name in ("self", "cls") or any(base.endswith(owner) for base in bases):
                record["ancestors"] = bases
                receiver = None if is_class else first
                del arguments[0]
        skipped = "ancestors" in record
        previous = None
        for position, (name, value) in enumerate(arguments):
            # The name of a secret may be the function's, as in `set_password(value)`, or the
            # argument before, as in `add_header("Authorization", value)`.
            is_suspect = len(arguments) == 1 or type(value) is str or type(value) is bytes
            labels = (name, previous, code.co_name if is_suspect else None)
            label = next((text for text in labels if text and self._secrets.has_name(text)), None)
            positional = name is None or position + skipped < code.co_argcount
            record["arguments"].append(
                {
                    "name": name,
                    "position": position if positional else None,
                    "value": copier.named(label, value, _LEVELS[depth]),
                }
            )
            previous = (
                value if type(value) is str and len(value) < 64 and " " not in value else None
            )
        if receiver is not None:
            record["receiver"] = copier.copy(receiver, _RECEIVER_LEVELS[depth])
        record["nested"] = []
        return record


def _arguments(code: CodeType, variables: Any) -> Iterator[tuple[str | None, Any]]:
    """The parameters in the order of the signature, with `*args` and `**kwargs` spread out."""
    named = code.co_argcount + code.co_kwonlyargcount
    starred = iter(code.co_varnames[named:])
    for name in code.co_varnames[: code.co_argcount]:
        yield name, variables.get(name)
    if code.co_flags & _CO_VARARGS:
        for value in variables[next(starred)][:ITEMS]:
            yield None, value
    for name in code.co_varnames[code.co_argcount : named]:
        yield name, variables.get(name)
    if code.co_flags & _CO_VARKEYWORDS:
        for name, value in list(islice(variables[next(starred)].items(), ITEMS)):
            if type(name) is str and name.isprintable():
                yield name, value
