"""Free-form text that is easy to misread, and what the errors advise."""
import json
from typing import Any

import pytest
from harness import datafs, refused, write


def columns(content: str | bytes, *options: str, warns: str | None = None) -> list[tuple[str, list[Any]]]:
    rows = json.loads(datafs("cat", write("t.dat", content), "--format", "json", *options, warns=warns))
    return [(name, [row[name] for row in rows]) for name in rows[0]]


@pytest.mark.parametrize("content, expected", [
    ("gpu, load\nA 1, 4 %\nA 1, 8 %\n", {"gpu": ["A 1", "A 1"], "load": [4, 8]}),
    ("gpu, fan, load\nA, [N/A], [N/A]\nA, 3 %, 8 %\n", {"gpu": ["A", "A"], "fan": [None, 3], "load": [None, 8]}),
    ("gpu, load\nA, 4 %\ngpu, load\nA, 8 %\n", {"gpu": ["A", "A"], "load": [4, 8]}),
    ("t,x\n-,-\n0,2\n", {"t": [0], "x": [2]}),
    ("step loss\n1 0 0.5\n2 10 0.4\n", {"column1": [1, 2], "step": [0, 10], "loss": [0.5, 0.4]}),
    ("Lamp,X1\nPoints,3\n\nwl,abs\n400,0.1\n401,0.2\n402,0.3\n", {"wl": [400, 401, 402], "abs": [0.1, 0.2, 0.3]}),
    ("% t x\n0 1\n1 2\n2 3\n", {"t": [0, 1, 2], "x": [1, 2, 3]}),
    ("Q1,Question 2\nI have 2 cats.,yes\n", {"Q1": ["I have 2 cats."], "Question 2": ["yes"]}),
    ("t,rate\ns,1/s\n0,2\n", {"t": [0], "rate": [2]}),
    ("# t E\n 1-0.1234E+03\n 2-0.5000D+03\n", {"t": [1, 2], "E": [-123.4, -500]}),
    ("   1   2.50000-101.50000\n", {"column1": [1], "column2": [2.5], "column3": [-101.5]}),
    ("# n a\n  1  2.500\n  2  3.500\n  3100.500\n", {"n": [1, 2, 3], "a": [2.5, 3.5, 100.5]}),
    ("a b c\n  1  2.5  3\n  2       4\n  3  1.5  5\n", {"a": [1, 2, 3], "b": [2.5, None, 1.5], "c": [3, 4, 5]}),
    ("bin n\n100.00-200.00 3\n200.00-300.00 4\n", {"bin": ["100.00-200.00", "200.00-300.00"], "n": [3, 4]}),
    ("p,stars\n0.01,**\n0.001,***\n", {"p": [0.01, 0.001], "stars": ["**", "***"]}),
    ("******\nx\n1\n2\n", {"x": [1, 2]}),
    ("step,at\n0,(1,2)\n1,(3,4)\n", {"step": [0, 1], "at[0]": [1, 3], "at[1]": [2, 4]}),
    ('step,at\n0,"(1, 2)"\n', {"step": [0], "at": ["(1, 2)"]}),
    ("# t\tat\n0,5\t(2,5 3,5)\n", {"t": [0.5], "at": ["(2,5 3,5)"]}),
    ("n,sizes\n1,3;4\n2,5;6\n", {"n": [1, 2], "sizes": ["3;4", "5;6"]}),
    ("mass\n1 4.5\n2 6.5\n", {"column1": [1, 2], "mass": [4.5, 6.5]}),
    ("t, height\n0 1\n1 2\n2 3\n", {"t": [0, 1, 2], "height": [1, 2, 3]}),
    ("# t (s), total energy (eV)\n0 1\n", {"t (s)": [0], "total energy (eV)": [1]}),
    ("#  E (eV)   dos(E)     Int dos(E) EFermi =  5.5 eV\n0 1 2\n", {"E (eV)": [0], "dos(E)": [1], "Int dos(E)": [2]}),
    ("# Results for T = 300\n0 1\n", {"column1": [0], "column2": [1]}),
    ("t\u00a0x\n0\u00a01.5\n1\u00a0-2\n", {"t": [0, 1], "x": [1.5, -2]}),
    ("t,x\n0,\u00a01.5\u00a0\n", {"t": [0], "x": [1.5]}),
    ("1,5 2,5\n3,5 4,5\n", {"column1": [1.5, 3.5], "column2": [2.5, 4.5]}),
    ("1,50 234,75\n2,50 101,25\n", {"column1": [1.5, 2.5], "column2": [234.75, 101.25]}),
    ("a\tb\n1\t2\n3\t\t4\n5\t6\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
    ("remark\nIt took 5 hours.\nWe lost 2 nodes.\n", {"remark": ["It took 5 hours.", "We lost 2 nodes."]}),
])
def test_each_line_and_each_number_finds_its_place(content: str, expected: dict[str, list[Any]]) -> None:
    assert columns(content) == list(expected.items())


@pytest.mark.parametrize("content, warning, x", [
    ("t x\n0 1.5\n1 *****\n2 2.5\n", r"line 3: in column 'x', '\*+' is read as missing", [1.5, None, 2.5]),
    ("x,t\n#DIV/0!,0\n1,1\n#REF!,2\nErr:502,3\n", "line 2: .* as are 2 more such cells", [None, 1, None, None]),
    ("t;x\n0;1,5\n1;#WERT!\n2;#####\n", "'#WERT!' is read as missing", [1.5, None, None]),
    ("t x\n0 1\n**********\n1 2\n", "is no row", [1, 2]),
    ("t x\n0 1\n1 2\nmean 0.5 1.5\n", "is no row", [1, 2]),
    ("# i x y\n  1********************\n  2   1.00000   3.50000\n", "is read as missing", [None, 1]),
    ("5,x,7\n1,2,3\n4,5,6\n", "line 1: it is read as a header", [2, 5]),
])
def test_what_is_left_out_is_reported(content: str, warning: str, x: list[Any]) -> None:
    assert dict(columns(content, warns=warning))["x"] == x


def test_a_row_of_text_is_no_header_if_it_is_written_like_the_next() -> None:
    found = columns("2026-01-02,rain\n2026-01-03,sun\n", warns="read as a row")
    assert found == [("column1", ["2026-01-02", "2026-01-03"]), ("column2", ["rain", "sun"])]


def test_steps_are_not_taken_for_the_row_numbers_of_r() -> None:
    assert columns("step loss\n1 0.5 7\n2 0.4 8\n", warns="does not name 3")[0] == ("column1", [1, 2])


def test_text_that_looks_like_a_vector_is_written_so_that_it_stays_text() -> None:
    datafs("cp", write("in.csv", 'n,s\n1,"(1, 2)"\n'), "out.tsv")
    assert json.loads(datafs("cat", "out.tsv", "--format", "json")) == [{"n": 1, "s": "(1, 2)"}]


PROSE = [
    "The run took 5 hours.\nIt had 3 restarts, and then stopped.\nSee figure 2 for more.\n",
    "Starting training\nEpoch 1: loss=0.5, acc=0.7\nEpoch 2: loss=0.4, acc=0.8\nSaved a checkpoint\nDone in 12 s\n",
    "loss=0.5 acc=0.7\nloss=0.4 acc=0.8\n",
    "First, we ran 5 jobs.\nThen, we ran 6 more.\nAt last, 2 of them failed.\n",
    "Solver version 2.1\nRead 400 cells from the mesh\nTime = 1\nSolving for p, residual = 0.1, iterations 4\n"
    "Time = 2\nSolving for p, residual = 0.01, iterations 3\nEnd\n",
]


@pytest.mark.parametrize("content", PROSE)
@pytest.mark.parametrize("command", ["cat", "stats"])
def test_prose_is_called_prose_in_one_message(command: str, content: str) -> None:
    message = refused(command, write("t.log", content))
    assert message.endswith(": it is prose with numbers in it, not a table\n") and message.count("\n") == 1


def test_the_table_at_the_end_of_a_report_is_offered() -> None:
    report = "Model:  line\n2 terms\nb1 = 500 250 238.9\n1 2 3\nIt fits well.\ny x\n10 77\n14 114\n17 141\n"
    assert refused("cat", write("t.dat", report)).endswith("--skip 5 leaves out the lines above line 6\n")
    assert columns(report, "--skip", "5") == [("y", [10, 14, 17]), ("x", [77, 114, 141])]


def test_prose_can_still_be_read_as_lines() -> None:
    assert len(columns(PROSE[0], "--separator", "none", "--header", "no")[0][1]) == 3


@pytest.mark.parametrize("content, cause", [
    ("t x y\n0 1 2\nENERGY: 4 5 6 7\n1 2 3\n", "line 3: 'ENERGY: 4 5 6 7' has numbers that belong in none"),
    ("name,x\np,1\nSmith, J,2\nq,3\n", "line 3: it has 3 fields"),
    ("a    b    c\n1    20   3\n10        4\n5    6    70\n", "line 3: it has 2 fields"),
    ("2\n1 2 3\n4 5 6\n2\n1 2 3\n4 5 6\n", "line 1: it has 1 fields"),
    ("1 2 3\n4 5 6\n7\n1 2 3\n4 5 6\n7\n", "line 3: it has 1 fields"),
    ("2\nkind=x:3 energy=-1.5 pbc=F\n0 1 2\n3 4 5\n2\nkind=x:3 energy=-1 pbc=F\n0 1 2\n3 4 5\n",
     "line 1: it has 1 fields"),
    ("0 [1, 2\n1 [3, 4\n", "has numbers that no separator sets apart"),
])
def test_no_option_is_offered_that_would_not_give_the_table(content: str, cause: str) -> None:
    message = refused("cat", write("t.dat", content))
    assert cause in message and "--" not in message


@pytest.mark.parametrize("content, cause", [
    ("a,b\r1,2\rŁódź,3\r".encode("cp1250"),
     "line 3: it is not UTF-8; name its encoding, such as --encoding windows-1252"),
    ("a\ncafé".encode("cp1252"), "line 2: it is not UTF-8, or ends within a character"),
    ("a\n1\n".encode("utf-16") + b"\x00\xd8a\x00", "line 3: it is not UTF-16"),
    ("a\n1\n".encode("utf-16-le"), "if it is UTF-16 without a mark, name that with --encoding"),
])
def test_what_does_not_decode_is_refused(content: bytes, cause: str) -> None:
    assert cause in refused("cat", write("t.csv", content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_or_the_option_names_the_encoding(encoding: str) -> None:
    text, expected = "city,n\nŁódź,1\n", [("city", ["Łódź"]), ("n", [1])]
    assert columns(("\ufeff" + text).encode(encoding)) == expected
    assert columns(text.encode(encoding), "--encoding", encoding.replace("-le", "le").replace("-be", "be")) == expected
