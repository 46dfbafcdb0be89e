"""Public data sets that are too large for the repository."""

import os
from pathlib import Path

import pytest


def public_data(name):
    if not (folder := os.environ.get("COUNTERSIGN_TEST_DATA")):
        pytest.skip("COUNTERSIGN_TEST_DATA does not name the folder of public data sets.")
    return Path(folder) / name
