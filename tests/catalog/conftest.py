"""Running the commands on files."""

from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOP_TOKEN", "shop-secret-1")
    monkeypatch.setenv("OPENAI_API_KEY", "model-secret-1")

    def run(*arguments):
        call_command(*arguments, stdout=(output := StringIO()))
        return output.getvalue()

    return run


@pytest.fixture
def apply(command):
    def run(content, *options, name="shop.yaml"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return command("apply", name, *options)

    return run


@pytest.fixture
def shop():
    return Path(__file__).with_name("shop.yaml").read_text(encoding="utf-8")
