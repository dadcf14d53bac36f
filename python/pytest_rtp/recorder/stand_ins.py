"""Wraps the functions that read something and raise no audit event."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_IS_SEE_THROUGH = True
__tracebackhide__ = True
# The sets by which a program asks what a function of `os` can do.
_ABILITIES = (
    "supports_fd",
    "supports_dir_fd",
    "supports_follow_symlinks",
    "supports_effective_ids",
)


def _drop_own_frame(error: BaseException) -> None:
    """A test may compare a traceback. This has an effect from Python 3.11 on."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


class _PathFunction:
    """Like the built-in function that it stands for, it does not bind to an instance."""

    def __init__(self, original: Any, listener: Callable[[Any], None]) -> None:
        self.__wrapped__, self._listener = original, listener
        self.__name__ = self.__qualname__ = original.__name__
        self.__doc__, self.__module__ = original.__doc__, "os"

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            self._listener(arguments[0] if arguments else options.get("path"))
        try:
            return self.__wrapped__(*arguments, **options)
        except BaseException as error:
            _drop_own_frame(error)
            raise

    def __reduce__(self) -> str:
        return str(self.__name__)


class _Finder:
    """The first of `sys.meta_path`. It finds nothing."""

    def __init__(self, listener: Callable[[str], None]) -> None:
        self._listener = listener

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if path is None:
            self._listener(name)


class StandIns:
    """The wrappers, from their creation until `close`."""

    def __init__(self, **listeners: Callable[..., None]) -> None:
        self._replaced: list[tuple[Any, str, Any, Any]] = []
        self._wrap_path_functions(listeners["on_stat"])
        self._wrap_variables(listeners["on_variable"], listeners["on_variables"])
        self._wrap_import_module(listeners["on_module"])
        self._finder = _Finder(listeners["on_import"])
        sys.meta_path.insert(0, self._finder)

    def _replace(self, owner: Any, name: str, stand_in: Any) -> None:
        self._replaced.append((owner, name, getattr(owner, name), stand_in))
        setattr(owner, name, stand_in)

    def _wrap_path_functions(self, listener: Callable[[Any], None]) -> None:
        # Before Python 3.11 `pathlib` holds its own, and on Windows `os.path` does.
        owners = (os, os.path, getattr(sys.modules.get("pathlib"), "_NormalAccessor", None))
        for owner in owners:
            for name in ("stat", "lstat", "access", "exists", "lexists", "isfile", "isdir"):
                original = getattr(owner, name, None)
                if type(original) is type(len):
                    stand_in = _PathFunction(original, listener)
                    self._replace(owner, name, stand_in)
                    for able in (getattr(os, ability) for ability in _ABILITIES):
                        if original in able:
                            able.add(stand_in)

    def _wrap_variables(self, on_one: Callable[..., None], on_all: Callable[..., None]) -> None:
        kind: Any = getattr(os, "_Environ")  # noqa: B009
        get, iterate = kind.__getitem__, kind.__iter__

        def __getitem__(environment: Any, key: Any) -> Any:
            on_one(key)
            try:
                return get(environment, key)
            except BaseException as error:
                _drop_own_frame(error)
                raise

        def __iter__(environment: Any) -> Any:
            on_all(list(iterate(environment)))
            return iterate(environment)

        self._replace(kind, "__getitem__", __getitem__)
        self._replace(kind, "__iter__", __iter__)

    def _wrap_import_module(self, listener: Callable[[str], None]) -> None:
        machinery: Any = sys.modules["_frozen_importlib"]
        original = machinery._gcd_import

        def _gcd_import(*arguments: Any, **options: Any) -> Any:
            module = original(*arguments, **options)
            is_relative = len(arguments) == 3 and arguments[2] > 0
            listener(machinery._resolve_name(*arguments) if is_relative else arguments[0])
            return module

        # A warning looks for its place past the frames of files with such a name.
        _gcd_import.__code__ = _gcd_import.__code__.replace(
            co_filename=original.__code__.co_filename
        )
        self._replace(machinery, "_gcd_import", _gcd_import)

    def close(self) -> None:
        for owner, name, original, stand_in in self._replaced:
            if getattr(owner, name, None) is stand_in:
                setattr(owner, name, original)
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)
