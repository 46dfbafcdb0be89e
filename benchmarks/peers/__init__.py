"""Other products that do part of the same job, each installed from PyPI in its own environment."""

import subprocess
import venv
from pathlib import Path

HERE = Path(__file__).parent
ENVIRONMENTS = HERE.parents[1] / "build" / "peers"
PACKAGES = {
    "gateway": ["mcp-contextforge-gateway==1.0.7", "psycopg[binary]"],
    "durable": [
        *("langgraph==1.3.*", "langgraph-checkpoint-postgres", "dbos==3.9.*"),
        *("openai", "psycopg[binary,pool]", "urllib3"),
    ],
}


def python_of(name: str) -> Path:
    """Installs the environment the first time."""
    python, done = ENVIRONMENTS / name / "bin" / "python", ENVIRONMENTS / name / "installed"
    if not done.exists():
        venv.create(ENVIRONMENTS / name, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES[name]], check=True)
        done.touch()
    return python
