"""Redirects the imports of a project's own files to the working tree that ostler tests.

Python loads this at start-up, after an editable install has added its folders and finders.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "folders.txt"), encoding="utf-8") as folders:
    *ORIGINS, TARGET = folders.read().split("\0")


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def redirected(path: str) -> str:
    if "site-packages" in path or "dist-packages" in path:
        return path
    real = os.path.realpath(path)
    for origin in ORIGINS:
        is_interpreter = is_inside(sys.base_prefix, origin) and is_inside(real, sys.base_prefix)
        if is_inside(real, origin) and not is_inside(real, TARGET) and not is_interpreter:
            return TARGET + real[len(origin) :]
    return path


class Redirect:
    @classmethod
    def find_spec(cls, name: str, path: list[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        later = [finder for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or not spec.has_location or redirected(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(redirected(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return importlib.util.spec_from_file_location(name, redirected(spec.origin))


sys.path[:] = [redirected(entry) for entry in sys.path if entry != HERE]
sys.meta_path.insert(0, Redirect)

# This file hides any other of its name, so that one is run too.
hidden = PathFinder.find_spec("sitecustomize", sys.path)
if hidden is not None and hidden.loader is not None:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
