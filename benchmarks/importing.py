"""How long `import_skills` takes, from the command's start to its end.

python -m benchmarks.importing FILE_OR_FOLDER...
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

from benchmarks.measuring import PROGRAM, report, scratch_instance

parser = argparse.ArgumentParser()
parser.add_argument("paths", type=Path, nargs="+")
options = parser.parse_args()


def timed_import(*arguments: str | Path) -> tuple[float, dict[str, list[object]]]:
    started = time.monotonic()
    done = subprocess.run([PROGRAM, "import_skills", *arguments], capture_output=True, check=True)
    return time.monotonic() - started, json.loads(done.stdout)


with scratch_instance():
    from audit.actors import OPERATOR
    from skills.catalog.definitions.setup import ConnectionDefinition
    from skills.catalog.entries import save_entry

    report("Source", "Imported", "Rejected", "Seconds", "Again, unchanged", "Again, with --publish")
    for number, path in enumerate(options.paths):
        connection = ConnectionDefinition(name=f"backend{number}", base_url="http://127.0.0.1:9")
        save_entry(connection, actor=OPERATOR)
        command = path, "--json", f"--connection={connection.name}"
        seconds, result = timed_import(*command)
        later = timed_import(*command)[0], timed_import(*command, "--publish")[0]
        report(
            Path(*path.parts[-2:]),
            len(result["imported"]),
            len(result["rejected"]),
            seconds,
            *later,
        )
