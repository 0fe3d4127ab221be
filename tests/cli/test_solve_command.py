"""karush solve, and the MPS reader behind it."""

import csv
import json
from pathlib import Path

import pytest

#: Maximise 3x + 2y + 10 subject to x + y ≤ 4, 1 ≤ x + 3y ≤ 8 and x ≤ 3. The optimum is (3, 1).
LP = """\
NAME          PLAN
OBJSENSE
    MAX
ROWS
 N  PROFIT
 L  LABOUR
 G  STEEL
COLUMNS
    X         PROFIT    3              LABOUR    1
    X         STEEL     1
    Y         PROFIT    2              LABOUR    1
    Y         STEEL     3
RHS
    RHS       LABOUR    4              STEEL     1
    RHS       PROFIT    -10
RANGES
    RANGE     STEEL     7
BOUNDS
 UP BOUND     X         3
ENDATA
"""


def solve(karush_command, content, code=0):
    Path("problem.mps").write_text(content, newline="")
    if code == 2:
        return karush_command("solve", "problem.mps", code=code).stderr
    return karush_command.json("solve", "problem.mps", code=code)


def column(answer, table, heading):
    return pytest.approx([entry[heading] for entry in answer[table]], abs=1e-9)


def test_values_and_multipliers_by_name(karush_command):
    answer = solve(karush_command, LP)
    assert answer["objective"] == pytest.approx(21)
    assert [entry["name"] for entry in answer["rows"]] == ["LABOUR", "STEEL"]
    assert column(answer, "variables", "value") == [3, 1]
    assert column(answer, "variables", "multiplier") == [1, 0]
    assert column(answer, "rows", "value") == [4, 6]
    assert column(answer, "rows", "multiplier") == [2, 0]
    karush_command("solve", "--json", "problem.mps", "out")
    assert json.loads(Path("out").read_text()) == answer
    assert "LABOUR" in karush_command("solve", "problem.mps").stdout


@pytest.mark.parametrize(
    "respell",
    [
        str.lower,
        lambda text: "\ufeff* a title\r\n\r\n" + text.replace("\n", "\r\n"),
        lambda text: "\n".join("\t".join(line.split()) for line in text.splitlines()),
        lambda text: text.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE"),
        lambda text: text.replace("LABOUR", "LAB UR"),
        lambda text: text.replace("    RHS   ", " " * 10).replace("BOUND ", " " * 6),
        lambda text: text.replace("ENDATA", " UP OTHER     X         1\nENDATA"),
        lambda text: "*SENSE:Maximize\n" + text.replace("OBJSENSE\n    MAX\n", ""),
        lambda text: text.replace("X         ", "*X        ").replace("STEEL", "$TEEL"),
        lambda text: text.replace("LABOUR    4  ", "LABOUR 0.4D+1").replace("-10", "-1d1"),
        lambda text: "".join(f"{line}   $ 1 note\n" for line in text.splitlines()),
        lambda text: text.replace("STEEL     3", "STEEL     3              $per ton"),
        lambda text: text.replace("RHS\n", "  * STEEL 5\n  *a note\nRHS\n"),
        # A line without a name continues the one before, also in a set that does not count.
        lambda text: text.replace("    X         STEEL", " " * 14 + "STEEL"),
        lambda text: text.replace("Y         STEEL", " " * 10 + "STEEL").replace("OUR", " UR"),
        lambda text: text.replace("RANGES", "    OTHER     STEEL     2\n      LABOUR 9\nRANGES"),
    ],
)
def test_other_spellings_give_the_same_answer(karush_command, respell):
    assert solve(karush_command, respell(LP))["objective"] == pytest.approx(21)


@pytest.mark.parametrize(
    ("lines", "low", "high"),
    [
        ("RANGES\n R ROW 2\nBOUNDS\n FR B X", 5, 7),
        ("RANGES\n R ROW -2\nBOUNDS\n MI B X", 3, 5),
        ("RANGES\n R ROW -9\nBOUNDS\n UP B X -1", -4, -1),
        ("RANGES\n R ROW -9\nBOUNDS\n PL B X", 0, 5),
        ("RANGES\n R ROW -9\nBOUNDS\n LO B X -1e30\n UP B X Inf", -4, 5),
        ("RANGES\n R ROW -9\nBOUNDS\n FX B X 2", 2, 2),
    ],
)
def test_ranges_and_bounds(karush_command, lines, low, high):
    for sense, expected in ("MIN", low), ("MAX", high):
        head = f"OBJSENSE\n {sense}\nROWS\n N COST\n E ROW\nCOLUMNS\n X COST 1 ROW 1\nRHS\n R ROW 5"
        answer = solve(karush_command, f"{head}\n{lines}\nENDATA")
        assert answer["objective"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("section", ["QUADOBJ", "QMATRIX\n Y X 1"])
def test_both_ways_to_give_a_quadratic(karush_command, section):
    head = "ROWS\n N COST\nCOLUMNS\n X COST -3\n Y COST -3"
    answer = solve(karush_command, f"{head}\n{section}\n X X 2\n X Y 1\n Y Y 2\nENDATA")
    assert column(answer, "variables", "value") == [1, 1]


def test_infeasible_and_unbounded_come_with_rays(karush_command):
    answer = solve(karush_command, LP.replace("STEEL     1\n    RHS", "STEEL     13\n    RHS"), 3)
    assert answer["certificate"]["status"] == "infeasible"
    labour, steel = (entry["multiplier"] for entry in answer["rows"])
    x, y = (entry["multiplier"] for entry in answer["variables"])
    assert [labour + steel + x, labour + 3 * steel + y] == pytest.approx([0, 0], abs=1e-9)
    assert 4 * labour + 13 * steel + 3 * max(x, 0) == pytest.approx(-1)

    answer = solve(karush_command, "ROWS\n N COST\nCOLUMNS\n X COST -2\nENDATA", 3)
    assert answer["certificate"]["status"] == "unbounded"
    assert column(answer, "variables", "ray") == [0.5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    Y         PROFIT", " M 'MARKER' 'INTORG'\n    Y         PROFIT", "'Y' is an integer"),
        (" UP BOUND ", " UI BOUND ", "line 19: 'X' is an integer"),
        ("Y         STEEL", "Y         IRON ", "line 12: there is no row 'IRON'"),
        ("STEEL     7", "STEEL     7,5", "line 17: '7,5' is not a finite number"),
        ("X         STEEL ", "X         LABOUR", "'X' and 'LABOUR' is given twice"),
        ("ENDATA", " LO BOUND     X         1e30\nENDATA", "no value of 'X'"),
        ("    X         PROFIT", "              PROFIT", "line 9: expected a variable"),
        ("X         STEEL ", "X\N{NO-BREAK SPACE}STEEL ", r"found 'X\xc2\xa0STEEL"),
        ("ENDATA", "QUADOBJ\n X X 1\nENDATA", "not convex"),
        ("ENDATA", "SOS\nENDATA", "'SOS' is not supported"),
        ("ENDATA", "", "without ENDATA"),
        ("NAME ", "My plan\nNAME ", "line 1: expected a section"),
    ],
)
def test_bad_files_are_refused_with_the_cause(karush_command, old, new, message):
    error = solve(karush_command, LP.replace(old, new), code=2)
    assert "problem.mps" in error
    assert message in error


def test_a_number_that_runs_past_its_fixed_column_is_not_cut(karush_command):
    def problem(number):
        entry = f"    {'x 1':10}{'c':10}{'1':15}{'r':10}{number}"
        return f"ROWS\n N  c\n G  r\nCOLUMNS\n{entry}\nRHS\n    {'b':10}{'r':10}8\nENDATA\n"

    assert solve(karush_command, problem("4.0000000000"))["objective"] == pytest.approx(2)
    result = karush_command("solve", "-", input=problem("4.0000000000e-3"), code=2)
    assert "line 5" in result.stderr


def test_a_second_set_is_named(karush_command):
    content = "ROWS\n N c\n G r\nCOLUMNS\n x c 1 r 1\nRHS\n one r 2\n two r 5\nENDATA\n"
    result = karush_command("solve", "--json", "-", input=content)
    assert "'two' is ignored" in result.stderr
    assert json.loads(result.stdout)["objective"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("X         3\nEND", "X         -1\nEND", "'X' has a negative upper bound"),
        ("RHS\n", "    *Y        STEEL     1\nRHS\n", "'*Y' is read as a variable"),
        ("ENDATA", "ENDATA\nNAME\nQUADOBJ\n X X -1\nENDATA", "line 21: the sections after ENDATA"),
    ],
)
def test_what_may_not_be_meant_is_warned_of(karush_command, old, new, warning):
    assert warning in karush_command("solve", "-", input=LP.replace(old, new)).stderr


def test_crossed_bounds_are_proved_infeasible(karush_command):
    answer = solve(karush_command, LP.replace("ENDATA", " LO BOUND     X         3.5\nENDATA"), 3)
    assert answer["certificate"]["status"] == "infeasible"
    assert answer["rows"][-1]["name"] == "upper bound of X"
    assert answer["rows"][-1]["multiplier"] > 0 > answer["variables"][0]["multiplier"]


def test_the_answer_as_csv(karush_command):
    Path("problem.mps").write_text(LP.replace("Y    ", '=1,"Y'))
    assert "optimal" in karush_command("solve", "problem.mps", "answer.CSV").stdout
    header, *rows = csv.reader(Path("answer.CSV").read_text().splitlines())
    assert header == ["kind", "name", "value", "multiplier", "status"]
    assert [row[0] for row in rows] == ["objective", "variable", "variable", "row", "row"]
    assert [row[1] for row in rows] == ["", "X", "'=1,\"Y", "LABOUR", "STEEL"]
    assert [float(row[2]) for row in rows] == pytest.approx([21, 3, 1, 4, 6])
    assert [float(row[3]) for row in rows[1:]] == pytest.approx([1, 0, 2, 0], abs=1e-9)
    assert {row[4] for row in rows} == {"optimal"}

    karush_command("solve", "-", "ray.csv", input="ROWS\n N c\nCOLUMNS\n x c -2\nENDATA", code=3)
    last = list(csv.DictReader(Path("ray.csv").read_text().splitlines()))[-1]
    assert (float(last["ray"]), last["status"]) == (pytest.approx(0.5), "unbounded")


def test_an_answer_replaces_no_model(karush_command, data):
    karush_command("train", data / "clean.svm", "model")
    saved = Path("model").read_bytes()
    Path("plan.mps").write_text(LP)
    assert "is a model" in karush_command("solve", "plan.mps", "model", code=2).stderr
    assert Path("model").read_bytes() == saved
