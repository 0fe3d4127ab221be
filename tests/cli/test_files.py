"""Compressed inputs, where outputs go, and signals."""

import bz2
import gzip
import lzma
import os
import shutil
import signal
import struct
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import karush

ROWS = "".join(f"{i % 2} 1:{i % 2}.5 2:0.{i}\n" for i in range(20))


@pytest.fixture
def shell(karush_command):
    """Runs a line in a folder that holds `rows` and its `model`."""
    Path("rows").write_text(ROWS)
    karush_command("train", "rows", "model")

    def run(line):
        line = line.replace("karush", str(karush_command.path))
        subprocess.run(["bash", "-euo", "pipefail", "-c", line], check=True, timeout=60)

    return run


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("copies", [1, 1000])
def test_a_changed_or_cut_gzip_file_is_refused(karush_command, shell, copies):
    whole = gzip.compress(ROWS.encode() * copies, compresslevel=0)
    for damaged in whole.replace(b"1:0.5", b"1:9.5", 1), whole[:-4], whole[:-8], whole[:-20]:
        Path("rows.gz").write_bytes(damaged)
        said = karush_command("predict", "rows.gz", "model", "out", code=2).stderr
        assert "rows.gz: cannot read: the gzip file is damaged" in said
        with Path("rows.gz").open("rb") as stream:
            karush_command("predict", "-", "model", "out", code=2, stdin=stream)
    assert not Path("out").exists()


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_joined_compressed_files_are_read_whole_and_checked(karush_command, shell, library):
    packed = library.compress(ROWS.encode())
    Path("packed").write_bytes(2 * packed)
    assert karush_command.json("predict", "packed", "model")["rows"] == 40
    Path("packed").write_bytes(packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:])
    karush_command("predict", "packed", "model", code=2)


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
@pytest.mark.parametrize("between", [bytes(512), bytes(1 << 17), b"\n", ROWS.encode()])
def test_rows_after_other_bytes_in_a_compressed_file_are_read_or_refused(
    karush_command, shell, library, between
):
    packed = library.compress(ROWS.encode())
    Path("packed").write_bytes(packed + between + packed)
    if library is bz2 or between[0]:
        assert "packed: cannot read" in karush_command("predict", "packed", "model", code=2).stderr
    else:
        assert karush_command.json("predict", "packed", "model")["rows"] == 40


@pytest.mark.parametrize("command", ["train rows", "tune rows", "convert model"])
def test_a_model_does_not_replace_any_other_file(karush_command, shell, command):
    Path("notes").write_text("precious")
    assert "not a model" in karush_command(*command.split(), "notes", code=2).stderr
    assert Path("notes").read_text() == "precious"


#: Linux's form of: the owner may write, user 1 may read, and the group and others may not.
ACCESS_LIST = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 4, 1, 4, 0, -1, 16, 4, -1, 32, 0, -1)


def access_to(path):
    status = Path(path).stat()
    lists = [os.getxattr(path, name) for name in os.listxattr(path) if "acl" in name]
    return status.st_uid, status.st_gid, status.st_mode, lists


def test_a_new_model_and_its_copies_are_as_private_as_the_old_one(karush_command, shell):
    Path("model").chmod(0o640)
    with suppress(OSError):  # Not every file system and user can.
        os.setxattr("model", "system.posix_acl_access", ACCESS_LIST)
        os.chown("model", 65534, 33)
    before, finished = access_to("model"), Path("model").read_bytes()
    karush_command("train", "--time-limit", 0, "rows", "model", code=4)
    assert Path("model").read_bytes() == finished
    karush_command("convert", "model", "copy")
    assert access_to("model.partial") == access_to("copy") == before
    karush_command("train", "-c", 2, "rows", "model")
    assert access_to("model") == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_a_model_that_another_user_owns_is_overwritten_in_place(karush_command, shell):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o1777)
        command, model, _ = (shutil.copy(p, folder) for p in (karush_command.path, "model", "rows"))
        Path(model).chmod(0o666)
        before = access_to(model)
        subprocess.run([command, "train", "-c2", "rows", model], cwd=folder, user=1, check=True)
        assert (karush.load(model).C, access_to(model)) == (2, before)
        assert len(list(Path(folder).iterdir())) == 3


def test_links_are_followed_even_to_a_new_file(karush_command, shell):
    Path("store").mkdir()
    Path("link").symlink_to("store/second")
    Path("store/second").symlink_to("m")
    for mode in 0o600, 0o640:
        karush_command("train", "rows", "link")
        assert Path("store/m").read_bytes() == Path("model").read_bytes()
        Path("store/m").chmod(mode)
        karush.load("model").save("link")
        assert Path("store/m").stat().st_mode & 0o777 == mode
    assert Path("link").is_symlink()
    assert Path("store/second").is_symlink()


@pytest.mark.parametrize(
    "line",
    [
        "mkfifo pipe; cat pipe > copy & karush train rows pipe; wait",
        "karush train rows /dev/stdout > copy",
        "karush train rows /dev/stdout | cat > copy",
        "karush train rows /dev/fd/5 5> copy",
    ],
)
def test_a_model_goes_whole_down_a_pipe_or_a_descriptor(shell, line):
    shell(line)
    assert Path("copy").read_bytes() == Path("model").read_bytes()


def test_standard_output_is_appended_to_and_a_model_is_read_from_a_pipe(shell):
    shell("(echo before; karush predict rows model /dev/stdout; echo after) > log")
    assert Path("log").read_text().split() == ["before", *"01" * 10, "after"]
    shell("karush svm-train rows /dev/stdout | karush convert /dev/stdin copy")
    assert list(karush.load("copy").predict([[0.5, 0.5], [1.5, 0.5]])) == [0, 1]


@pytest.mark.parametrize("path", ["absent/out", "absent/", ".", "rows/out", "loop", "x" * 300])
def test_a_bad_output_is_noticed_before_the_input_is_read(karush_command, shell, path):
    Path("loop").symlink_to("loop")
    for command in "train -", "tune -", "predict - model", "solve -", "svm-train -":
        said = karush_command(*command.split(), path, code=1, input="nonsense").stderr
        assert f"{path}: cannot write" in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_killed_prediction_leaves_the_folder_as_it_was(karush_command, shell, number):
    Path("out").write_text("old")
    before = set(Path().iterdir())
    command = [karush_command.path, "predict", "-", "model", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as run:
        run.stdin.write(ROWS.encode() * 20_000)  # Far more than a pipe holds, so it is under way.
        run.stdin.flush()
        run.send_signal(number)
    assert run.returncode != 0
    assert set(Path().iterdir()) == before
    assert Path("out").read_text() == "old"


def catches_sigterm(process):
    caught = Path(f"/proc/{process.pid}/status").read_text().split("SigCgt:")[1].split()[0]
    return int(caught, 16) >> (signal.SIGTERM - 1) & 1


def test_sigterm_saves_the_fit_so_far(karush_command):
    rng = np.random.default_rng(0)
    dump_svmlight_file(rng.normal(size=(4000, 3)), rng.integers(2, size=4000), "noise")
    with subprocess.Popen([karush_command.path, "train", "-c", "1e9", "noise", "model"]) as run:
        wait_until(lambda: catches_sigterm(run))
        run.terminate()
    assert run.returncode == 130
    assert karush.load("model").certificate_.status == "cancelled"


@pytest.mark.parametrize("command", ["train", "svm-train"])
def test_a_signal_while_a_finished_fit_is_written_does_not_lose_it(karush_command, command):
    X = np.random.default_rng(0).normal(size=(40, 1000))
    dump_svmlight_file(X, np.arange(40) % 2, "wide")
    os.mkfifo("pipe")
    line = [karush_command.path, command, "wide", "pipe"]
    with subprocess.Popen(line) as run, Path("pipe").open("rb") as pipe:
        start = pipe.read(1)  # The model is larger than the pipe, so the writer now waits.
        run.terminate()
        Path("model").write_bytes(start + pipe.read())
    assert run.returncode == 0
    assert karush.load("model").score(X, np.arange(40) % 2) == 1


def test_classes_that_cannot_be_separated_are_named(karush_command):
    Path("t.csv").write_text("x,kind\n" + "9,ant\n0,cat\n2,cat\n1,bee\n" * 4)
    line = ("train", "--hard-margin", "-k", "linear", "t.csv", "model", "--target", "kind")
    assert "('bee' from 'cat')" in karush_command(*line, code=3).stderr
