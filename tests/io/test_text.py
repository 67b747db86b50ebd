"""Delimited text as people really save it."""
import json

import pandas as pd
import pytest
from harness import DATA, datafs, frame, needs_data, refused, write

PLAIN = "name,x,n\nZoë,1.5,2\nb c,-2500.25,1234\n"
ROWS = [{"name": "Zoë", "x": 1.5, "n": 2}, {"name": "b c", "x": -2500.25, "n": 1234}]


def rows(content, *options, warns=None):
    return json.loads(datafs("cat", write("t.csv", content), "--format", "json", *options, warns=warns))


SAME = {
    "plain": PLAIN,
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "mixed ends": PLAIN.replace("\n", "\r\n", 1).rstrip(),
    "zeros after a crash": PLAIN + "\0" * 50,
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "thousands points": "name;x;n\nZoë;1,5;2\nb c;-2.500,25;1234\n",
    "thousands commas": 'name,x,n\nZoë,1.5,2\nb c,"-2,500.25","1,234"\n',
    "typographic": "name\tx\tn\nZoë\t1,5\t2\nb c\t−2\u00a0500,25\t1\u00a0234\n",
    "spaces": 'name      x      n\n  Zoë   1.5D+00   2 \n"b c" \t-2500.25 1234\n',
    "padding": PLAIN.replace(",", " , "),
    "all quoted": '"name","x","n"\n"Zoë","1.5","2"\n"b c","-2500.25","1234"\n',
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator on rows": PLAIN.replace("2\n", "2,\n").replace("4\n", "4,\n"),
    "blank rows": "\n" + PLAIN.replace("2\n", "2\n\n  \n,,\n") + ",,\n\n",
    "title": "Results, final\n\n" + PLAIN,
    "padded title": "Results,,\nExported,2024,\n,,\n" + PLAIN,
    "comments": "# one, two, three\n@ four\n" + PLAIN.replace("2\n", "2\n# note\n"),
    "header in a comment": "# made by x\n# " + PLAIN,
    "sep line": "sep=,\n" + PLAIN,
    "restart": "Title\n" + PLAIN.replace("2\n", "2\nTitle\nname,x,n\n"),
    "emer": "_H:\t$name\t%x\t|n\n_D:\tZoë\t1.5\t2\n_D:\t\"b c\"\t-2500.25\t1234\n",
}


@pytest.mark.parametrize("way", SAME)
def test_each_way_of_saving_gives_the_same_table(way):
    assert rows(SAME[way]) == ROWS


@pytest.mark.parametrize("content, expected", [
    ("1 2\n3 4\n", {"column1": [1, 3], "column2": [2, 4]}),
    (",x,x,x.1\n1,2,3,4\n", {"column1": [1], "x": [2], "x.2": [3], "x.1": [4]}),
    (",0,1\n0,5,6\n1,7,8\n", {"column1": [0, 1], "0": [5, 7], "1": [6, 8]}),
    ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', {"column1": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}),
    ("time,0.1,0.2\n1,5,6\n2,7,8\n", {"time": [1, 2], "0.1": [5, 7], "0.2": [6, 8]}),
    ("a/b,a,c/d,e,c/f\n1,2,3,4,5\n", {"a/b": [1], "a": [2], "c/d": [3], "e": [4], "c/f": [5]}),
    ("a,b\n1,NA\nN/A,x\n,y\n", {"a": [1, None, None], "b": [None, "x", "y"]}),
    ("id,big,v\n007,9007199254740993,inf\n10,1,-Infinity\n",
     {"id": ["007", "10"], "big": [9007199254740993, 1], "v": [float("inf"), -float("inf")]}),
    ('a,b\n"x\r\ny",1\n5" disk,2\n', {"a": ["x\r\ny", '5" disk'], "b": [1, 2]}),
    ("colour,n\nred,1\n#fff,2\n", {"colour": ["red", "#fff"], "n": [1, 2]}),
    ("full name\nAda Lovelace\nAlan Turing\n", {"full name": ["Ada Lovelace", "Alan Turing"]}),
    ("id;\n1;\n2;\n", {"id": [1, 2]}),
    ("mean loss\n0.5\n0.25\n", {"mean loss": [0.5, 0.25]}),
    ("$price,%change\n1.5,0.1\n", {"$price": [1.5], "%change": [0.1]}),
    ("#SSE\t#Err\n1\t2\n", {"SSE": [1], "Err": [2]}),
    ("@u\t^b\n255\t1\n", {"u": [255], "b": [True]}),
    ("# Time-averaged\n# TimeStep v_x\n100 -2.5\n", {"TimeStep": [100], "v_x": [-2.5]}),
    ("# Force\n# Time    \tCd  \tCl\n1    \t0.5\t2\n", {"Time": [1], "Cd": [0.5], "Cl": [2]}),
    ('# gmx\n@    xaxis  label "Time (ps)"\n@TYPE xy\n@ s0 legend "Potential"\n@ s1 legend "Temp"\n  0.0 -5 300\n',
     {"Time (ps)": [0], "Potential": [-5], "Temp": [300]}),
])
def test_names_and_types(content, expected):
    table = rows(content)
    assert [(name, [row[name] for row in table]) for name in table[0]] == list(expected.items())


@pytest.mark.parametrize("tail", ["c,1", 'c,1,"cut\nin tw', "c,1\n"])
def test_a_cut_last_line_is_dropped_with_a_warning(tail):
    assert rows(PLAIN + tail, warns="t.csv: line 4: the last line is cut short") == ROWS


@pytest.mark.parametrize("content, cause, flag, last", [
    ("a\tb\n1,234\tx\n", "line 2: in column 'a', '1,234' may have decimals", "--decimal=,", {"a": 1.234, "b": "x"}),
    ("a;b\n0,5;1.234\n", "line 2: in column 'b', '1.234' may have", "--decimal=,", {"a": 0.5, "b": 1234}),
    ("x\n1,5\n2,5\n", "line 2: '1,5' is two fields, or a number", "--decimal=,", {"x": 2.5}),
    ("a,b\n1,2\n3\n4,5\n6,7\n", "line 3: it has 1 fields, and the table has 2", "--ragged", {"a": 6, "b": 7}),
    ("1 2 3\n1 2 3 4\n5 6 7 8\n", "line 1: it has 3 fields, but line 2 has 4", "--skip=1",
     {f"column{i + 1}": i + 5 for i in range(4)}),
    ("a,b\nЃ,1\n".encode("cp1251"), "line 2: it is not UTF-8", "--encoding=cp1251", {"a": "Ѓ", "b": 1}),
])
def test_what_is_ambiguous_is_refused_with_a_flag_that_settles_it(content, cause, flag, last):
    message = refused("cat", write("t.csv", content))
    assert f"t.csv': {cause}" in message and flag.split("=")[0] in message
    assert rows(content, flag)[-1] == last


@pytest.mark.parametrize("content, cause", [
    ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote opens here and never closes"),
    ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: it has 3 fields"),
    ("|n\t#x\n1.5\t2\n", "line 2: in column 'n', 1.5 does not fit in int64"),
    ("%v[1:0]<1:3>\t%v[1:1]\n1\t2\n", "line 1: 'v' has shape (3,), but 2 fields"),
    (bytes(range(9)) * 20, "binary data"),
])
def test_what_is_broken_is_refused(content, cause):
    assert cause in refused("cat", write("t.csv", content))


def test_years_name_columns_unless_the_rows_have_years():
    assert datafs("cat", write("t.csv", "country,code,2019,2020\nA,a,1,2\nB,b,3,4\n"), "--columns", "2020").split() == [
        '"2020"', "2", "4"]
    assert len(rows("Ann,1990,2020\nBob,1985,2001\n", warns="it is read as a row")) == 2


def test_money_is_numbers():
    write("t.csv", "item,cost\na,$3.50\nb,$4.50\n")
    assert datafs("stats", "t.csv", "--stat", "mean").split() == ["name", "mean", "cost", "4"]
    assert len(rows("item,cost\na,$3.50\nb,-$4.50\nc,$1\n", warns="is not a number")) == 3


def test_a_table_without_numbers_warns_once():
    assert refused("stats", write("t.csv", ",x,x\n,mean,max\ng,,\na,1.5,2\nb,4.0,5\n")).count("'mean' is not") == 1


@pytest.mark.parametrize("content, warning", [
    ("x,y\n1,1\nca. 2,2\n3,3\n", "line 3: column 'x' is read as text, because 'ca. 2'"),
    ("x,y\n0.5,1\n9007199254740993,2\n", "column 'x' is read as text"),
    ("name,19,20\na,1,2\nb,3,4\n", "line 1: it is read as a row"),
    ("k,v\na,1\nTotal,1\n", "line 3: the last row, 'Total'"),
])
def test_what_may_surprise_is_warned_of(content, warning):
    assert len(rows(content, warns=warning)) >= 2


def test_a_large_file_is_read_in_parts_that_agree():
    count = 150000
    write("t.csv", "i,late_float,late_text\n" + "".join(f"{i},{i},{i}\n" for i in range(count)) + "-1,0.5,x\n")
    datafs("cp", "t.csv", "t.zip", warns=f"line {count + 2}: column 'late_text'")
    assert datafs("ls", "-l", "t.zip").split()[4::3] == ["int64", "float64", "string"]
    assert frame("stats", "t.zip", "--stat", "sum")["sum"].tolist() == [sum(range(count)) + d for d in (-1, 0.5)]


def test_lines_above_the_table_are_kept():
    assert json.loads(datafs("meta", write("t.csv", "Title,,\n# note\n" + PLAIN), "preamble")) == ["Title", "# note"]


def test_formulas_are_guarded_in_csv_reversibly_and_tsv_is_exact():
    write("t.tsv", "=name\tn\n=1+1\t-1\n'=x\t2\n-a\t3\n")
    datafs("cp", "t.tsv", "t.csv")
    assert open("t.csv").read() == "'=name,n\n'=1+1,-1\n''=x,2\n'-a,3\n"
    assert datafs("cat", "t.csv") == open("t.tsv").read()
    assert datafs("cat", "t.tsv", "--format", "csv", "--no-guard") == open("t.tsv").read().replace("\t", ",")


def test_emer_is_written_and_read_back(sample):
    columns = ["run.zip/types", "--columns", "bool,uint8,int64,float32,float64,string"]
    text = datafs("cat", *columns, "--format", "emer")
    assert text.startswith("^bool[1:0]<1:2>\t^bool[1:1]\t|uint8[1:0]<1:2>\t")
    assert datafs("cat", write("t.tsv", text)) == datafs("cat", *columns)
    assert datafs("ls", "-l", "t.tsv").split("\n")[1:-1] == [
        f"{t}\t{t.replace('uint8', 'int64')}\t(3, 2)" for t in columns[2].split(",")]


@needs_data
def test_public_tables_read_as_pandas_reads_them():
    paths = [*DATA.glob("model-analyzer/*.csv"), *DATA.glob("logs/*.csv")]
    assert len(paths) == 9
    for path in paths:
        theirs = pd.read_csv(path, index_col=False, skiprows=int("monitor" in path.name), float_precision="round_trip")
        ours = frame("cat", path, warns="" if "multi-model" in path.name else None)
        pd.testing.assert_frame_equal(ours, theirs.rename(columns={"Unnamed: 0": "column1"}), check_dtype=False)


@needs_data
def test_csv_spectrum():
    paths = list(DATA.glob("csv-spectrum/csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        assert json.loads(datafs("cat", path, "--text", "--format", "json")) == expected


@needs_data
def test_public_simulator_logs():
    assert list(frame("cat", DATA / "logs/ave_time_umbrella-sampling.1.dat")) == ["TimeStep", "v_xave", "v_xdes"]
    chunks = frame("cat", DATA / "logs/ave_chunk_shearing-water.dat")
    assert chunks["Chunk"].tolist() == list(range(1, 43)) and set(chunks["Timestep"]) == {200000}
    ventral = frame("cat", DATA / "emer/fig_bgventral_test.tsv")
    assert len(ventral) == 121 and "ACCPos/Mean" in ventral
    first, second = (frame("cat", DATA / f"emer/emer_simple_lines_5x5{end}.dat") for end in ("", "_rec"))
    pd.testing.assert_frame_equal(first, second)
    assert first.shape[1] == 51


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_a_large_file_of_words_is_read_in_parts_that_agree(separator):
    words = ["plain", f"a{separator}b", 'say "1"', "two\nlines", "Zoë", "2024-01-31", "x # y", "inner", "5"]
    count = 90000
    table = pd.DataFrame({"word": [words[i % len(words)] for i in range(count)], "i": range(count),
                          "late": ["NA" if i < 50000 else f"w{i}" for i in range(count)],
                          "truth": [i % 3 == 0 for i in range(count)], "x": [i / 8 for i in range(count)]})
    table.to_csv("t.csv", sep=separator, index=False)
    expected = table.assign(late=[None if word == "NA" else word for word in table["late"]]).to_dict("records")
    assert json.loads(datafs("cat", "t.csv", "--format", "json")) == expected


@pytest.mark.parametrize("before", [1, 2, 3])
def test_a_character_may_lie_across_the_pieces_that_are_checked(before):
    start = b"a,n\n" + b"x" * (2**20 - 4 - before)
    assert rows(start + "😀,1\n".encode())[0]["a"].endswith("x😀")
    assert "line 2: it is not UTF-8" in refused("cat", write("t.csv", start + "😀".encode()[:3] + b",1\n"))


TITLED = {"t": [0, 1, 2], "T": [300, 290, 280]}


def titled(top, separator=" "):
    return top + "".join(f"{t}{separator}{value}\n" for t, value in zip(*TITLED.values()))


@pytest.mark.parametrize("top, separator, names", [
    ("Cooling curve\nt T\n", " ", "t T"),
    ("cooling curve\nt T\n", " ", "t T"),
    ("Time series\nt T\n", " ", "t T"),
    ("Run A\nt T\ns K\n", " ", "t T"),
    ("Cooling curve\nminute kelvin\n", " ", "minute kelvin"),
    ("Cooling Curve\n\nMinute Kelvin\n", " ", "Minute Kelvin"),
    ("Cooling Curve\n=============\nMinute Kelvin\n", " ", "Minute Kelvin"),
    ("Cooling curve\nSecond oven\nt T\n", " ", "t T"),
    ("Cooling curve\nfrom the second oven\nt T\n", " ", "t T"),
    ("Cooling curve\n# t T\n", " ", "t T"),
    ("Results, final\nt,T\n", ",", "t T"),
    ("Cooling\nMinute Kelvin\n", " ", "Minute Kelvin"),
    ("Time temperature\n", " ", "Time temperature"),
    ("Minute Kelvin\n", " ", "Minute Kelvin"),
    ("Frequency, amplitude\n", ",", "Frequency amplitude"),
    ("t T\nt T\n", " ", "t T"),
])
def test_a_title_with_a_word_for_each_column_is_no_header(top, separator, names):
    assert rows(titled(top, separator)) == [dict(zip(names.split(), row)) for row in zip(*TITLED.values())]


@pytest.mark.parametrize("content, expected", [
    ("My cooling curve\nt x y\n0 1 2\n", [{"t": 0, "x": 1, "y": 2}]),
    ("Cooling curve\nname x\na 300\nb 290\n", [{"name": "a", "x": 300}, {"name": "b", "x": 290}]),
    ("Cooling curve\nTime (s)  Temp (K)\n0 300\n1 290\n",
     [{"Time (s)": 0, "Temp (K)": 300}, {"Time (s)": 1, "Temp (K)": 290}]),
    ("Cooling\nT\n300\n290\n", [{"T": 300}, {"T": 290}]),
])
def test_such_a_title_may_have_any_width(content, expected):
    assert rows(content) == expected
    assert json.loads(datafs("meta", "t.csv", "preamble"))[0] == content.splitlines()[0]


@pytest.mark.parametrize("top, separator, names", [
    ("Cooling curve\n", " ", "column1 column2"),
    ("# Cooling curve\n", " ", "column1 column2"),
    ("Sample 5\n", " ", "column1 column2"),
    ("# Cooling curve\n", ",", "column1 column2"),
    ("Cooling Curve\nMinute Kelvin\n", " ", "Minute Kelvin"),
])
def test_a_line_that_may_be_a_title_or_the_header_is_refused(top, separator, names):
    message = refused("cat", write("t.csv", titled(top, separator)))
    assert f"line 1: '{top.splitlines()[0]}' may be a title or the columns' names; --skip 1" in message
    assert rows(titled(top, separator), "--skip", "1")[0] == dict(zip(names.split(), (0, 300)))


def test_such_a_line_is_the_header_if_the_user_says_so():
    assert rows(titled("Cooling curve\n"), "--header", "yes")[0] == {"Cooling": 0, "curve": 300}


def test_a_message_or_a_bad_cell_below_the_header_is_no_header():
    assert rows(titled("t T\nStarting run\n"), warns="is no row")[0] == {"t": 0, "T": 300}
    assert rows("name score\nA absent\nB 2\nC 3\n", warns="is not a number")[0] == {"name": "A", "score": "absent"}
