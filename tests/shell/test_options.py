"""The program and Python take their options from one table, and read them alike."""
import functools
import io
import re

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, python_package, read, refused, write

package = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
ODD = ["a,b", " c", "-d", "e`f", "g[", "h]", "i=j"]


def flags_of(command):
    return set(re.findall(r"^  (?:-\w,)?--([\w-]+)", datafs(command, "--help"), re.M))


@pytest.mark.parametrize("command, function", [("cat", "table"), ("stats", "stats"), ("plot", "plot"), ("ls", "load")])
def test_python_has_every_option_of_the_program(command, function):
    of_output = {"help", "output", "force", "format", "notation", "full", "width", "height", "long", "recursive"}
    keywords = re.findall(r"^    (\w+)=", getattr(package, function).__doc__, re.M)
    assert {keyword.rstrip("_").replace("_", "-") for keyword in keywords} == flags_of(command) - of_output


@pytest.mark.parametrize("command", ["cat", "head", "tail", "stats", "acf", "corr", "rank", "plot"])
def test_every_table_command_takes_roles(command):
    assert {"runs", "index", "burn-in"} <= flags_of(command)


def test_runs_and_burn_in_hold_in_a_plain_table():
    write("t.csv", "particle,x\n0,1\n1,10\n0,3\n1,40\n")
    rows = frame("cat", "t.csv", "--runs", "particle", "--calc", "d=diff(x)")
    assert rows["d"].fillna(0).tolist() == [0, 0, 2, 30]
    assert package.table("t.csv", runs="particle", calc={"d": "diff(x)"})["d"][2:].tolist() == [2, 30]
    assert frame("cat", "t.csv", "--runs", "particle", "--burn-in", 1, warns="")["x"].tolist() == [3, 40]


def test_a_comma_within_brackets_divides_no_list():
    np.savez("t.npz", p=np.arange(8).reshape(2, 2, 2), n=[5, 6])
    expected = {"p[0,1]": [1, 5], "n": [5, 6]}
    assert frame("cat", "t.npz", "--columns", "p[0,1], n").to_dict("list") == expected
    assert package.table("t.npz", columns="p[0,1], n").to_pandas().to_dict("list") == expected


@pytest.mark.parametrize("name", ODD)
def test_any_name_can_be_given_in_backticks_or_in_a_list(name):
    np.savez("t.npz", **{one: [i, 10 + i] for i, one in enumerate(ODD)}, z=[8, 9])
    quoted = "`" + name.replace("`", "``") + "`"
    expected = {name: [10 + ODD.index(name), ODD.index(name)], "z": [9, 8]}
    assert frame("cat", "t.npz", "--columns", f"{quoted},z", f"--sort=-{quoted}").to_dict("list") == expected
    for columns, sort in (f"{quoted},z", f"-{quoted}"), ([name, "z"], ["-" + name]):
        assert package.table("t.npz", columns=columns, sort=sort).to_pandas().to_dict("list") == expected
    assert package.table({"x": [1]}, calc={name: "x + 1"})[name].tolist() == [2]


def test_python_draws_the_program_s_picture():
    write("t.csv", "step,a,b\n1,1,5\n2,4,6\n3,2,9\n4,8,7\n")
    datafs("plot", "t.csv", "-o", "t.svg", "--hline", 2.5, "--hline", "3:limit", "--vline", 2, "--smooth", 3,
           "--x-range", ":3.5", "--log", "y", "--legend", "`A, a`,B", "--no-notes", "--curve", "x^2", "--xlabel", "s")
    picture = package.plot("t.csv", hline=[np.float32(2.5), "3:limit"], vline=2, smooth=3, x_range=(None, 3.5), log="y",
                           legend=["A, a", "B"], notes=False, curve="x^2", xlabel="s")
    assert picture.to_svg() == read("t.svg") and "limit" in read("t.svg")


def test_options_of_reading():
    write("t.txt", "above\n1;2,5\n3;4,5\n")
    options = dict(skip=1, separator="semicolon", decimal=",", header=False, map=False)
    assert package.table("t.txt", **options).to_pandas().values.tolist() == [[1, 2.5], [3, 4.5]]
    assert package.load(write("t.csv", "id\n007\n"), text=True)["id"].tolist() == ["007"]


@pytest.mark.parametrize("option, text, message", [
    ("burn-in", "some", "--burn-in takes auto or a number of rows, not 'some'"),
    ("short", "drop", "--short takes pad, repeat or cut, not 'drop'"),
    ("index", "a,,b", "--index has an empty name in it"),
    ("join-stat", "max", "--join-stat needs --join"),
    ("x-range", "1:many", "--x-range takes a number, not 'many'"),
    ("bins", "-1", "--bins takes a whole number from 0 up, not '-1'"),
])
def test_each_face_refuses_in_its_own_words(option, text, message):
    write("t.csv", "a\n1\n")
    assert message in refused("plot", "t.csv", f"--{option}={text}", status=2)
    with pytest.raises(ValueError) as raised:
        package.plot("t.csv", **{option.replace("-", "_"): text})
    assert str(raised.value) == re.sub(r"--([\w-]+)", lambda flag: flag[1].replace("-", "_") + "=", message)


@pytest.mark.parametrize("options", [{"by": "a"}, {"where": pd.Series([True])}, {"columns": [1]}, {"calc": ["a"]},
                                     {"short": ["pad"]}, {"skip": True}])
def test_python_refuses_what_is_no_option_of_a_table(options):
    with pytest.raises(TypeError):
        package.table({"a": [1]}, **options)


def test_each_face_names_the_options_that_settle_what_a_run_is():
    write("t.csv", "t,x\n" + "".join(f"{t % 30},{t % 7}\n" for t in range(60)))
    message = refused("stats", "t.csv", "--by", "t", "--burn-in", 10)
    assert "say --index t and name" in message and "--runs source,t" in message
    with pytest.raises(ValueError, match="say index='t' .* runs='source,t'$"):
        package.stats("t.csv", by="t", burn_in=10)
    assert frame("stats", "t.csv", "--by", "t", "--burn-in", 10, "--index", "t", "--runs", "source",
                 "--restarts", "keep", warns="")["t"][0] == 10


def test_python_rewrites_the_library_s_names_of_options():
    message = "say Query::index = 'a', Query::runs = 'b', Query::burn_in = 5 or Query::with"
    assert str(package._errors.exception("", 0, "", message)).endswith("index='a', runs='b', burn_in=5 or with_=")


TABLE_COMMANDS = ["cat t.csv", "head -n 2 t.csv", "tail -n 2 t.csv", "stats t.csv", "acf t.csv --lags 1", "corr t.csv",
                  "fit t.csv --model y=a*x", "rank t.csv --max y", "runs runs", "status runs",
                  "compare runs/*.zip/log --per-run best=max(y) --by lr"]


@pytest.fixture
def small_sweep():
    write("t.csv", "x,y\n1,2.5\n2,3.5\n3,6.5\n4,7.5\n")
    for run in range(4):
        package.save({"params": {"lr": run // 2, "seed": run % 2}, "log": {"step": [0, 1], "y": [0.5, run + 1.5]}},
                     f"runs/{run}.zip")


@pytest.mark.parametrize("command", TABLE_COMMANDS)
def test_every_table_can_be_written_as_it_is_printed(small_sweep, command):
    def timeless(text):
        return pd.read_csv(io.StringIO(text)).drop(columns="seconds_ago", errors="ignore")

    words = command.split()
    printed = timeless(datafs(*words, "--format", "csv", warns=""))
    write("out.csv", "old\n")
    assert "--force replaces it" in refused(*words, "-o", "out.csv")
    assert datafs(*words, "-o", "out.csv", "--force", warns="") == ""
    assert len(printed) > 0 and timeless(read("out.csv")).equals(printed)
    datafs(*words, "-o", "out.tex", warns="")
    assert "tabular" in read("out.tex")


def test_no_command_has_a_format_but_no_output():
    commands = re.findall(r"^  (\w+)  ", datafs("--help"), re.M)
    assert {name for name in commands if "format" in flags_of(name)} == {line.split()[0] for line in TABLE_COMMANDS}


@pytest.mark.parametrize("command, cause", [("runs runs", "is being read"), ("status runs/1.zip", "is being read"),
                                            ("tail -f runs/0.zip/log", "takes no --output")])
def test_an_output_does_not_replace_a_run(small_sweep, command, cause):
    assert cause in refused(*command.split(), "-o", "runs/1.zip", "--force", status=2)


def test_status_takes_a_folder_in_both(small_sweep):
    runs = [f"runs/{run}.zip" for run in range(4)]
    assert frame("status", "runs")["source"].tolist() == package.status("runs")["source"].tolist() == runs
    assert "nor a folder of such" in refused("status", "t.csv")


@pytest.mark.parametrize("extension", ["csv", "md", "tex", "svg"])
def test_python_saves_what_the_program_writes(small_sweep, extension):
    command, result = ("plot", package.plot("t.csv")) if extension == "svg" else ("stats", package.stats("t.csv"))
    datafs(command, "t.csv", "-o", f"program/t.{extension}", warns="")
    (result.save if extension == "svg" else functools.partial(package.save, result))(f"python/t.{extension}")
    assert read(f"python/t.{extension}") == read(f"program/t.{extension}")
