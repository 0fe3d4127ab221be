"""Zips, tabs, and the formats that are only named."""

import os
import pty
import subprocess
import zipfile
from pathlib import Path

import pytest

TABLE = "x,y\n1,a\n2,a\n8,b\n9,b\n"


def write_zip(members):
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path("t.zip").read_bytes()


def test_a_zip_of_one_table_is_read(train, learnt):
    train(TABLE)
    plain = learnt()
    train(
        write_zip({"d/": "", "d/README.txt": "Hi", "d/licenses ü.csv": TABLE, "__MACOSX/._t": "\0"})
    )
    assert learnt() == plain


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"train.csv": TABLE, "test.csv": TABLE}, "both 'train.csv' and 'test.csv'"),
        ({"README.md": "Hi"}, "no file of data"),
        ({"[Content_Types].xml": "<Types/>"}, "Excel workbook"),
    ],
)
def test_other_zips_are_refused(train, members, message):
    assert message in train(write_zip(members), code=2).stderr


def test_a_damaged_zip_is_refused(train):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", TABLE)
    assert "CRC" in train(Path("t.zip").read_bytes().replace(b"8,b", b"7,b"), code=2).stderr


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Excel"),
        (b"PAR1\x15\x04", "Parquet"),
        ("% weather\n\n@RELATION weather\n", "ARFF"),
        ('[\n  {"x": 1, "y": "a"}]', "JSON"),
        ('{"x": 1, "y": "a"}\n', "JSON"),
    ],
)
def test_other_formats_are_named(train, content, name):
    assert name in train(content, code=2).stderr


@pytest.mark.parametrize(
    "notes",
    [
        ['"Hi" he said', "b", "c", "d"],
        ['"opens', "b", 'closes"', "d"],
        ['"two\nlines"', '"a\ttab"', '"a ""word"""', "d"],
    ],
)
def test_quotes_among_tabs_lose_no_rows(train, notes):
    rows = "".join(f"{i}\t{'ab'[i // 2]}\t{note}\n" for i, note in enumerate(notes))
    assert "4 rows" in train("x\ty\tnote\n" + rows, "--drop", "note").stdout


def test_spaces_and_tabs_may_align_one_table(train, learnt):
    train(TABLE)
    plain = learnt()
    train("x  y\n1\ta\n2   a\n8 \tb\n9 b\n", "--separator", " ")
    assert learnt() == plain


def test_escape_codes_reach_a_file_and_no_terminal(train, karush_command):
    train("id,x,y\n\x1b[2J,1,a\nb,2,a\nc,8,\x1b]0;b\nd,9,\x1b]0;b\n", "--id", "id")
    command = "predict", "t.csv", "model", "-q"
    assert "\x1b[2J" in karush_command(*command).stdout
    ours, theirs = pty.openpty()
    subprocess.run([karush_command.path, *command], stdout=theirs, check=True)
    os.close(theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    assert b"\\x1b[2J" in shown
    assert b"\x1b" not in shown
