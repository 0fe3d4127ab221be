"""The manual's code, and the examples. A page's blocks of one language run as one program."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.checkout

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LIBRARY = ROOT / "build" / "src" / "libkarush.a"
#: For each language, the file to write and the command to run it.
RUNNERS = {
    "python": ("page.py", f"'{sys.executable}' page.py"),
    "sh": ("page.sh", "bash -eu page.sh"),
    "cpp": ("page.cpp", f"c++ -std=c++20 -I'{ROOT}/include' page.cpp '{LIBRARY}' && ./a.out"),
}


def blocks(page, language):
    return [code for tag, code in BLOCK.findall(page.read_text("utf-8")) if tag == language]


def run(command, folder):
    settings = {"PATH": f"{ROOT / 'build'}:{os.environ['PATH']}", "MPLBACKEND": "agg"}
    result = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in RUNNERS if blocks(page, language)],
    ids=lambda value: getattr(value, "stem", value),
)
def test_code_blocks_run(page, language, tmp_path):
    name, command = RUNNERS[language]
    (tmp_path / name).write_text("\n".join(blocks(page, language)))
    run(command, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_block_is_left_out_and_links_lead_somewhere(page):
    assert page.stem == "r" or not blocks(page, "r")  # tests/r runs that page.
    assert {tag for tag, _ in BLOCK.findall(page.read_text("utf-8"))} <= {*RUNNERS, "console", "r"}
    # These build and install, so CI runs them itself.
    in_ci = "".join((ROOT / name).read_text("utf-8") for name in (".ci/run", "scripts/test-r"))
    for line in "".join(blocks(page, "console")).splitlines():
        assert line.partition("#")[0].strip() in in_ci
    for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def test_the_pictures_example_draws_the_manuals_pictures(tmp_path):
    run(f"'{sys.executable}' '{ROOT}/examples/pictures.py'", tmp_path)
    drawn = {picture.name for picture in tmp_path.iterdir()}
    assert drawn == {"boundary.png", "complementarity-and-tuning.png"}
