"""What some tests need from the machine. Missing, it skips them; in CI it fails them."""

import os
import shutil
from pathlib import Path

import pytest

DATA_VARIABLE = "STABILITY_REFERENCE_DATA"


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    """The path of the first of these programs that is installed."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    return missing(f"{names[0]} is not installed")


def reference_data(relative=""):
    root = os.environ.get(DATA_VARIABLE)
    if not root or not Path(root, relative).exists():
        missing(f"the public reference data is missing: point {DATA_VARIABLE} at it")
    return Path(root, relative)
