"""Loaded by Python in a view of jkz: what an editable install finds in the shared folder, it finds in the view."""

import importlib.machinery
import importlib.util
import os
import sys

SHARED: str = os.environ.get("JKZ_SHARED_FOLDER", "")
VIEW: str = os.environ.get("JKZ_VIEW_FOLDER", "")


def in_view(path: str) -> str:
    real = os.path.realpath(path) + os.sep
    is_installed = "site-packages" in real or real.startswith(os.path.realpath(sys.base_prefix) + os.sep + "lib")
    if not os.path.isabs(path) or is_installed or not real.startswith(SHARED + os.sep):
        return path
    return os.path.normpath(VIEW + real[len(SHARED) :])


def redirect() -> None:
    sys.path[:] = [in_view(entry) for entry in sys.path]
    # Setuptools and the `editables` package keep tables from a module's name to its place.
    finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    tables = [getattr(finder, "MAPPING", {}) for finder in finders]
    tables += [getattr(finder, "_redirections", {}) for finder in sys.meta_path]
    for table in tables:
        table.update({name: in_view(place) for name, place in table.items()})
    for finder in finders:
        for places in getattr(finder, "NAMESPACES", {}).values():
            places[:] = [in_view(place) for place in places]


def run_the_one_that_this_hides() -> None:
    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if SHARED and VIEW:
    redirect()
run_the_one_that_this_hides()
