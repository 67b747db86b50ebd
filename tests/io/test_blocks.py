"""Text that has more than one header and its rows, and the logs of simulators."""
import json
import random

import pytest
from harness import attempt, datafs, refused, write


def columns(content, *options, warns=None):
    rows = json.loads(datafs("cat", write("t.dat", content), "--format", "json", *options, warns=warns))
    return {name: [row[name] for row in rows] for name in rows[0]}


def same(found, expected):
    assert list(found.items()) == list(expected.items())


LAMMPS = """LAMMPS (2 Aug 2023)
units lj
Created 256 atoms
Per MPI rank memory allocation (min/avg/max) = 3.1 | 3.1 | 3.1 Mbytes
   Step     Temp    c_m[1]
      0   2.5   1
     10   1.5   2
Loop time of 0.1 on 1 procs for 10 steps with 256 atoms
Histogram: 1 0 0
  1 2 3
Per MPI rank memory allocation (min/avg/max) = 3.1 | 3.1 | 3.1 Mbytes
Time Temp
0.5 0.25
Loop time of 0.1 on 1 procs for 0 steps with 256 atoms
"""
MULTI = """LAMMPS (2 Aug 2023)
Per MPI rank memory allocation (min/avg/max) = 3.1 | 3.1 | 3.1 Mbytes
---------------- Step        0 ----- CPU =      0.0000 (sec) ----------------
TotEng   =    -5.5000 KinEng   =     2.0000 Temp     =       300.0000
PotEng   =    -7.5000
------------ Step             50 ----- CPU =    1.5 (sec) -------------
TotEng   =    -6.5000 KinEng   =     3.0000 Temp     =       310.0000
PotEng   =    -9.5000
"""

TABLES = {
    "header changes": ("a,b\n1,2\nb,a\n3,4\n", {"a": [1, 4], "b": [2, 3], "block": [1, 2]}),
    "header widens": ("a,b\n1,2\na,c,b\n3,4,5\n6,7,8\n",
                      {"a": [1, 3, 6], "b": [2, 5, 8], "c": [None, 4, 7], "block": [1, 2, 2]}),
    "header narrows": ("a b c\n1 2 3\n4 5 6\n\nc a\n7 8\n",
                       {"a": [1, 4, 8], "b": [2, 5, None], "c": [3, 6, 7], "block": [1, 1, 2]}),
    "commented header changes": ("# t x y\n0 1 2\n# t y x\n1 3 4\n# t x y\n2 5 6\n",
                                 {"t": [0, 1, 2], "x": [1, 4, 5], "y": [2, 3, 6], "block": [1, 2, 3]}),
    "commented header widens": ("# t x\n0 1\n# t x y\n1 2 3\n2 4 5\n",
                                {"t": [0, 1, 2], "x": [1, 2, 4], "y": [None, 3, 5], "block": [1, 2, 2]}),
    "header changes beside text": ("name,x,y\np,1,2\nname,y,x\nq,3,4\n",
                                   {"name": ["p", "q"], "x": [1, 4], "y": [2, 3], "block": [1, 2]}),
    "restart": ("# t x\n0 1\n# t x\n1 2\n", {"t": [0, 1], "x": [1, 2]}),
    "a column named block": ("block,x\n7,1\nx,block\n2,8\n", {"block": [7, 8], "x": [1, 2], "_block": [1, 2]}),
    "labels": ("# t y\n# run A\n0 1\n\n\n# run B\n0 2\n", {"t": [0, 0], "y": [1, 2], "block": ["run A", "run B"]}),
    "labels above the header": ("# T = 1\n# t y\n0 1\n# T = 2\n# t y\n0 2\n",
                                {"t": [0, 0], "y": [1, 2], "block": ["T = 1", "T = 2"]}),
    "titles above the header": ("Run 1\nt,y\n0,1\n1,1\nRun 2\nt,y\n0,2\n",
                                {"t": [0, 1, 0], "y": [1, 1, 2], "block": ["Run 1", "Run 1", "Run 2"]}),
    "names with units": ("# P (bar) T (K)\n1 300\n", {"P (bar)": [1], "T (K)": [300]}),
    "names with spaces": ("Time step   Total energy\n1 -2\n2 -3\n", {"Time step": [1, 2], "Total energy": [-2, -3]}),
    "a rule": ("t  x\n-- --\n0 1\n1 2\n-----\n", {"t": [0, 1], "x": [1, 2]}),
    "trailing comments": ("t,x\n0,1 # first\n1,2\n2,3 #last, at last\n", {"t": [0, 1, 2], "x": [1, 2, 3]}),
    "a hash in text": ("n colour\n1 #fff\n2 #000\n", {"n": [1, 2], "colour": ["#fff", "#000"]}),
    "row labels": ("x,y\nfirst,1,2\nsecond,3,4\n", {"column1": ["first", "second"], "x": [1, 3], "y": [2, 4]}),
    "a printed frame": ("   x  y\n0  1  2\n1  3  4\n", {"column1": [0, 1], "x": [1, 3], "y": [2, 4]}),
    "date and time": ("when load\n2026-01-02 10:00:00 0.5\n2026-01-02 10:01:00 0.25\n",
                      {"when": ["2026-01-02 10:00:00", "2026-01-02 10:01:00"], "load": [0.5, 0.25]}),
    "None and a dash": ("x,y,how\nNone,-,None\n1,2.5,adam\n-,None,-\n",
                        {"x": [None, 1, None], "y": [None, 2.5, None], "how": ["None", "adam", "-"]}),
    "no letter for the exponent": ("x,span\n0.125-100,1.5-100\n-1.500+101,2.5-300\n",
                                   {"x": [1.25e-101, -1.5e101], "span": ["1.5-100", "2.5-300"]}),
    "labels that look like quantities": ("seat,n\n3A,1\n4A,2\n", {"seat": ["3A", "4A"], "n": [1, 2]}),
    "lammps": (LAMMPS, {"Step": [0, 10, None], "Temp": [2.5, 1.5, 0.25], "c_m[1]": [1, 2, None],
                        "Time": [None, None, 0.5], "run": [1, 1, 2]}),
    "lammps multi": (MULTI, {"Step": [0, 50], "CPU": [0, 1.5], "TotEng": [-5.5, -6.5], "KinEng": [2, 3],
                             "Temp": [300, 310], "PotEng": [-7.5, -9.5]}),
    "ave/chunk": ("# Chunk-averaged data for fix a and group all\n# Timestep Number-of-chunks Total-count\n"
                  "# Chunk Ncount vx\n100 2 7\n  1 3 0.5\n  2 4 1.5\n200 1 5\n  1 5 2.5\n",
                  {"Timestep": [100, 100, 200], "Total-count": [7, 7, 5], "Chunk": [1, 2, 1], "Ncount": [3, 4, 5],
                   "vx": [0.5, 1.5, 2.5]}),
    "plumed": ("#! FIELDS time a\n#! SET min_a -pi\n 0 1\n#! FIELDS time b a\n 1 2 3\n",
               {"time": [0, 1], "a": [1, 3], "b": [None, 2], "block": [1, 2]}),
    "gromacs sets": ('@ xaxis label "r"\n@ s0 legend "A"\n@ s1 legend "B"\n@type xydy\n0 1 0.5\n&\n@type xy\n0 2\n&\n',
                     {"r": [0, 0], "A": [1, None], "A error": [0.5, None], "B": [None, 2], "set": [1, 2]}),
    "openfoam": ("# Time\t(x y)\tp\n1\t(2 3)\t4\n", {"Time": [1], "x": [2], "y": [3], "p": [4]}),
    "openfoam forces": ("# Time forces(pressure viscous)\n1 ((1 2) (3 4))\n",
                        {"Time": [1], "forces/pressure[0]": [1], "forces/pressure[1]": [2], "forces/viscous[0]": [3],
                         "forces/viscous[1]": [4]}),
    "openfoam probes": ("# Probe 0 (0 0 0)\n# Probe 1 (1 0 0)\n#  Probe 0 1\n#  Time\n0.5 7 8\n",
                        {"Time": [0.5], "probe0": [7], "probe1": [8]}),
    "fluent": ('"lift-rfile"\n"Iteration" "lift etc.."\n("Iteration" "lift force")\n1 2.5\n',
               {"Iteration": [1], "lift force": [2.5]}),
    "mesa": ('  1  2  3\n  version  mass  z\n  "r2"  1.0  0.02\n\n  1  2\n  model_number  age\n  1  1.0D+002\n',
             {"model_number": [1], "age": [100]}),
    "netlogo": ('"BehaviorSpace results (NetLogo 6.4.0)","Table version 2.0"\n"m.nlogo"\n"e"\n"date"\n"min-pxcor",'
                '"max-pxcor"\n"-1","1"\n"[run number]","[step]"\n"1","5"\n', {"[run number]": [1], "[step]": [5]}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_each_kind_of_text_gives_its_table_however_it_was_saved(kind):
    content, expected = TABLES[kind]
    same(columns(content), expected)
    same(columns(content.replace("\n", "\r\n").encode("utf-16")), expected)


@pytest.mark.parametrize("content, unit", [
    ("t,x\ns,K\n0,9\n1,10\n", "K"), ("t x\n[s] [furlong]\n0 9\n1 10\n", "furlong"),
    ("# t x\n# s nm\n0 9\n1 10\n", "nm"), ("t, x\n0, 9 %\n1, 10 %\n", "%"), ("t,x\n0,9MiB\n1,10MiB\n", "MiB"),
])
def test_units_go_into_the_metadata(content, unit):
    same(columns(content), {"t": [0, 1], "x": [9, 10]})
    assert datafs("meta", "t.dat/x", "unit").strip() == unit


def test_text_that_looks_like_a_quantity_is_written_so_that_it_stays_text():
    datafs("cp", write("in.csv", 'n,s\n1,"5 kg"\n2,"6 kg"\n'), "out.csv")
    assert json.loads(datafs("cat", "out.csv", "--format", "json"))[0] == {"n": 1, "s": "5 kg"}


@pytest.mark.parametrize("content, warning, expected", [
    ("t x\n0 1\nWARNING: too hot at step 1\n1 2\nKilled\n", "line 3: 'WARNING.* skipped, as are 1 more", [1, 2]),
    ("t x y\n0 1 1\nWARNING: too hot\n1 2 2\n", "line 3: 'WARNING: too hot' is no row", [1, 2]),
    ("t,x,y\n0,1,1\n1,2\nt,x,y\n1,3,3\n", "line 3: the last line of a block is cut short", [1, 3]),
    ("t,x\n0,1\nu,v\n1,2\n", "line 3: 'u,v' is read as a new header", [1, None]),
    ("# t x\n0 1\n# u v\n1 2\n", "line 3: '# u v' is read as a comment", [1, 2]),
    ("t,x\n0,1 s\n1,2 ms\n", "has both s and ms", ["1 s", "2 ms"]),
    ("LAMMPS (1)\nStep x\n0 1\n0.5 0.5\n10 2\n20 3", "line 4: '0.5 0.5' is no row.* 1 more", [1, 2]),
    (MULTI.replace("Temp", "x").rsplit("PotEng", 1)[0], "line 6: this step is cut short", [300]),
    ("# TimeStep Number-of-rows\n# Row x\n10 2\n1 1\n2 2\n20 2\n1 3\n", "line 6: this block is cut short", [1, 2, 3]),
    ("1 2\na b\n3 4\n\n1 2\nmodel_number x\n1 5\n2 6\n2 7\n", "line 9: model_number goes back to 2", [5, 6, 7]),
])
def test_what_is_skipped_or_assumed_is_warned_of(content, warning, expected):
    assert columns(content, warns=warning)["x"] == expected


@pytest.mark.parametrize("content, cause", [
    ("LAMMPS (1)\nERROR: Unknown command\n", "LAMMPS log without thermo output"),
    ('"BehaviorSpace results (NetLogo 6)"\n"[run number]","1","2"\n', "not BehaviorSpace's table output"),
    ("name,x\np,1\nSmith, J,2\nq,3\n", "line 3: it has 3 fields"),
    ("t,x\ns,K\n0,1\nx,t\nmK,s\n2,1\n", "'x' has the unit K in one block and mK in another"),
    (b"PAR1\x15\x04" + bytes(range(128, 256)), "it is a Parquet file; convert it with pandas"),
    (b"CDF\x01\0\0\0\0", "NetCDF-3 file; convert it with nccopy"),
    (b"MATLAB 5.0 MAT-file, Platform: GLNXA64 \x81", "a MATLAB file"),
])
def test_what_cannot_be_read_rightly_is_refused(content, cause):
    assert cause in refused("cat", write("t.dat", content))


def test_names_that_never_repeat_are_refused_before_they_fill_memory():
    text = "".join(f"t,x{i}\n{i},1\n" for i in range(5000))
    assert "nearly all missing" in refused("cat", write("t.csv", text))


@pytest.mark.parametrize("content, advice, expected", [
    ("name,2019,2020\na,1,2\nb,3,4\n", ["--header", "yes"], {"name": ["a", "b"], "2019": [1, 3], "2020": [2, 4]}),
    ("Sales\nname,2019\na,1\nb,3\n", ["--header", "yes"], {"name": ["a", "b"], "2019": [1, 3]}),
    ("t,x,y\n0,1\n1,2\n2,3,4\n3,5\n", ["--ragged"], {"t": [0, 1, 2, 3], "x": [1, 2, 3, 5], "y": [None, None, 4, None]}),
    ("A long title of many words\nt x y\n0 1 2\n1 2\n2 3 4\n", ["--ragged"],
     {"t": [0, 1, 2], "x": [1, 2, 3], "y": [2, None, 4]}),
    ("run,note\na,ok\nb,failed,oom\nc,failed,oom\nd,failed,oom\n", ["--ragged"],
     {"run": list("abcd"), "note": ["ok"] + ["failed"] * 3, "column3": [None] + ["oom"] * 3}),
    ("2 3\n\n1 2 3\n4 5 6\n", ["--skip", "2"], {"column1": [1, 4], "column2": [2, 5], "column3": [3, 6]}),
])
def test_following_the_advice_gives_the_right_table(content, advice, expected):
    assert " ".join(advice) in attempt("cat", write("t.dat", content)).stderr.decode()
    same(columns(content, *advice), expected)


def test_no_flag_is_advised_that_would_take_a_row_for_the_header():
    message = attempt("cat", write("t.dat", "Time step Total energy\n1 2\n3 4\n")).stderr.decode()
    assert "does not name 2 columns" in message and "--header" not in message
    same(columns("# a b\n1 2\n3 4\n", "--header", "yes"), {"a": [1, 3], "b": [2, 4]})


def test_blocks_are_stacked_by_name_whatever_their_order_and_size():
    generator = random.Random(17)
    for separator, mark in (",", ""), (" ", "# "), ("\t", ""):
        text, expected = "", {name: [] for name in "tabcd"}
        for _ in range(30):
            names = generator.sample("abcd", generator.randint(1, 4)) + ["t"]
            generator.shuffle(names)
            text += mark + separator.join(names) + "\n"
            for _ in range(generator.choice([1, 2, 300])):
                row = {name: generator.randrange(-99, 99) for name in names}
                text += separator.join(map(str, row.values())) + "\n"
                for name, column in expected.items():
                    column.append(row.get(name))
        found = columns(text)
        assert {name: found[name] for name in expected} == expected


def test_check_says_how_a_text_was_understood():
    assert datafs("check", write("t.csv", "Title\nt,x\ns,K\n0,1.5\n# note\n1,\nKilled\n"), warns="Killed") == """\
t.csv: ok
  read as: delimited text
  separator: ','
  names: from line 2
  rows: 2
  other lines: 1 above the rows, 1 notes among them, 1 skipped
  column 't': int64, in s
  column 'x': float64, in K, 1 missing
"""
    assert json.loads(datafs("meta", "t.csv", "comments", warns="Killed")) == ["# note"]
    assert "read as: a LAMMPS log\n" in datafs("check", write("log.lammps", LAMMPS))


@pytest.mark.parametrize("command", [["stats"], ["stats", "--by", "a"], ["plot"]])
def test_a_text_with_nothing_to_show_is_an_error(command):
    assert "all its columns are text: a, b" in refused(*command, write("t.csv", "a,b\np,q\nr,s\n"))
    assert "it has no rows" in refused(*command, write("u.csv", "a,b\n"))


@pytest.mark.parametrize("options", [[], ["--by", "t"], ["--by", "source"], ["--over", "source"]])
@pytest.mark.parametrize("files", [3, 70])
def test_a_column_that_is_text_in_one_file_is_named(files, options):
    for i in range(files):
        write(f"r{i}.csv", f"t,x,y\n0,1,{'oops' if i == 1 else 2}\n1,1,{'oops' if i == 1 else 2}\n")
    datafs("stats", "r*.csv", *options, warns="'y'.*text")


def test_a_log_is_copied_as_it_is_unless_a_table_is_asked_for():
    write("log.txt", LAMMPS)
    write("notes.txt", "t x\n0 1\nsee the lab book\n1 2\n")
    datafs("cp", "log.txt", "notes.txt", "all.zip")
    assert datafs("cat", "all.zip/log.txt") == LAMMPS and "lab book" in datafs("cat", "all.zip/notes.txt")
    datafs("cp", write("log.lammps", LAMMPS), "all.zip/")
    assert datafs("stats", "all.zip/log.lammps", "--columns", "Temp", "--stat", "count").split()[-1] == "3"
