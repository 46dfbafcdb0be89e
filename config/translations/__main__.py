"""Brings the catalogue up to date and compiles it, then lists what is left to do."""

import argparse
import sys
from pathlib import Path

from config.translations import catalogue, extraction, unmarked

parser = argparse.ArgumentParser(prog="python -m config.translations", description=__doc__)
parser.add_argument("--check", action="store_true", help="write nothing, and only list")
only_checks, root = parser.parse_args().check, Path.cwd()

found = [*extraction.ours(root), *extraction.borrowed()]
if not only_checks:
    for path, content in catalogue.files_of(catalogue.merged(catalogue.read(root), found)).items():
        (root / path).write_bytes(content)
sys.exit("\n".join([*catalogue.problems(root, found), *unmarked.problems(root)]) or None)
