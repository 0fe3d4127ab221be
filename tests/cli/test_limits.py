"""Huge claims in short files, too little memory, a full disk, and a kill during a save."""

import resource
import signal
import struct
from pathlib import Path

import pytest

GIGABYTE = 1 << 30
HUGE = 2_000_000_000
LIBSVM_MODEL = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 0
label 1 -1
nr_sv 1 1
SV
1 1:1
-1 1:-1
"""


def within(memory=GIGABYTE, file_size=resource.RLIM_INFINITY, on_full=signal.SIG_IGN):
    """Settings for a run. The system ends it after two seconds of processor time."""

    def restrict():
        signal.signal(signal.SIGXFSZ, on_full)
        limits = {"AS": memory, "FSIZE": file_size, "CPU": 2, "CORE": 0}
        for name, most in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))

    return {"preexec_fn": restrict}


def resealed(content):
    hashed = 0xCBF29CE484222325
    for byte in content[:-8]:
        hashed = (hashed ^ byte) * 0x100000001B3 % 2**64
    return content[:-8] + struct.pack("<Q", hashed)


@pytest.mark.parametrize(
    "option", ["--kernel=rbf", "--kernel=linear", "--kernel=poly", "--formulation=linear_svc"]
)
def test_a_huge_index_costs_nothing(karush_command, option):
    Path("wide").write_text(f"1 {HUGE}:1\n-1 1:1\n")
    karush_command("train", option, "wide", "model", **within())
    assert karush_command("predict", "-q", "wide", "model", **within()).stdout == "1\n-1\n"
    for arguments in (["verify", "wide", "model"], ["explain", "model"], ["svm-scale", "wide"]):
        karush_command(*arguments, **within())


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("1 99999999999:1\n-1 1:1\n", [], "from 0 to 2147483646"),
        (
            "".join(f"{c % 2000} {c + 1}:1\n" for c in range(540_000)),
            ["--formulation", "linear_svc"],
            "limit",
        ),
        (f"1 0:1 {HUGE}:1\n", ["--kernel", "precomputed"], "kernel values"),
        ("".join(f"{c} 1:{c}\n" for c in range(2001)), [], "2000"),
    ],
    ids=["index", "weights", "precomputed", "classes"],
)
def test_data_past_a_limit_is_refused(karush_command, rows, options, cause):
    Path("rows").write_text(rows)
    assert cause in karush_command("train", *options, "rows", "model", code=2, **within()).stderr


def test_an_endless_line_is_refused(karush_command):
    with Path("line").open("wb") as file:
        file.writelines(b"1" * (1 << 20) for _ in range(257))
    assert "longer than" in karush_command("train", "line", "model", code=2, **within()).stderr
    Path("line").unlink()


@pytest.mark.parametrize("line", ["nr_class 2", "total_sv 2", "nr_sv 1 1"])
def test_a_libsvm_model_that_claims_a_huge_size(karush_command, line):
    Path("model").write_text(LIBSVM_MODEL.replace(line, f"{line[:-1]}{HUGE}"))
    assert "model" in karush_command("explain", "model", code=2, **within()).stderr


def test_a_karush_model_that_claims_a_huge_size(karush_command, data):
    karush_command("train", data / "clean.svm", "model")
    whole = Path("model").read_bytes()
    arrays = whole.index(b"\n", whole.index(b"{")) + 1
    for claim in (
        whole.replace(b'"machines":1', b'"machines":%d' % HUGE),
        whole.replace(b'"degree":3', b'"degree":1e53'),
        whole.replace(b'"columns":2', b'"columns":-1'),
        whole.replace(b'"kernel":', b'"deep":' + b"[" * 10**5 + b"]" * 10**5 + b',"kernel":'),
        whole[:arrays] + struct.pack("<Q", HUGE) + whole[arrays + 8 :],
    ):
        Path("model").write_bytes(resealed(claim))
        assert "damaged" in karush_command("explain", "model", code=2, **within()).stderr


def test_running_out_of_memory_is_an_error(karush_command):
    Path("rows").write_text("".join(f"{c} 1:{c}\n" for c in range(2000)))
    result = karush_command("train", "rows", "model", code=1, **within(memory=200 << 20))
    assert "out of memory" in result.stderr
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("on_full", "code"), [(signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ)]
)
def test_a_full_disk_or_a_kill_leaves_the_old_model(karush_command, data, on_full, code):
    karush_command("train", data / "clean.svm", "model")
    old = Path("model").read_bytes()
    limits = within(file_size=100, on_full=on_full)
    karush_command("train", "-c", 9, data / "clean.svm", "model", code=code, **limits)
    assert Path("model").read_bytes() == old
