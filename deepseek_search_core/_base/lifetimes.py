"""Objects that last as long as the process, or as long as they are in use."""

import os
import uuid
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")

MAX_IDLE = 1000


def registry(make: Callable[[Key], T]) -> Callable[[Key], T]:
    """Make each key's object at first use. Keep those in use, and the last `MAX_IDLE` besides."""
    in_use: weakref.WeakValueDictionary[Key, T] = weakref.WeakValueDictionary()
    return lru_cache(MAX_IDLE)(lambda key: in_use.setdefault(key, make(key)))


_tokens: dict[int, str] = {}


def token_of(owner: object) -> str:
    """A name for an object that no other object ever gets, as its `id` may."""
    token = _tokens.get(id(owner)) or uuid.uuid4().hex
    if id(owner) not in _tokens:
        with suppress(TypeError):  # one that allows no weak reference gets a new name each time
            weakref.finalize(owner, _tokens.pop, id(owner), None)
            _tokens[id(owner)] = token
    return token


_instances: dict[Callable[[], Any], Any] = {}


def per_process(factory: Callable[[], T]) -> Callable[[], T]:
    """Make one at first use. A forked child makes its own."""

    def instance() -> T:
        if factory not in _instances:
            _instances.setdefault(factory, factory())
        made: T = _instances[factory]
        return made

    return instance


def _forget_after_fork() -> None:
    if _instances:
        import ctypes

        # Their sockets and pollers are still the parent's: finalising them here would break it.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(dict(_instances)))
        _instances.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
