"""A command, measure, format, test or ranker is one file in its package, found by listing the folder."""

import os
from importlib import import_module


def module_names(package: str) -> list[str]:
    """The package's public modules, in order. None of them is imported."""
    files = sorted(os.listdir(import_module(package).__path__[0]))
    return [file.removesuffix(".py") for file in files if file.endswith(".py") and file[0] not in "_."]


def import_modules(package: str) -> None:
    for name in module_names(package):
        import_module(f"{package}.{name}")
