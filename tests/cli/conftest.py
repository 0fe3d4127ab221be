import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Command:
    """The built command, run in a test's own folder."""

    path = os.environ.get("KARUSH_COMMAND", ROOT / "build" / "karush")

    def __call__(self, *arguments, code=0, **settings):
        result = subprocess.run(
            [self.path, *map(str, arguments)], capture_output=True, text=True, **settings
        )
        assert result.returncode == code, result.stderr
        return result

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)


@pytest.fixture
def karush_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def data():
    return ROOT / "tests" / "data"


@pytest.fixture
def train(karush_command):
    def run(content, *options, target="y", code=0):
        Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return karush_command("train", "t.csv", "model", "--target", target, *options, code=code)

    return run


@pytest.fixture
def learnt():
    """The saved model, but for what it notes of how its table was written."""

    def read():
        _, line, arrays = Path("model").read_bytes().split(b"\n", 2)
        header = json.loads(line)
        for note in "separator", "usual_decimal", "dropped":
            del header["table"][note]
        for column in header["table"]["columns"]:
            del column["unit"]
        return header, arrays[:-8]

    return read
