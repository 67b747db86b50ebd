"""Each option of the program from Python, and the types that editors see."""
import inspect
import pathlib
import re
import shlex
import typing
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pytest
from harness import datafs, python_package, read, write

package = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python"), pytest.mark.filterwarnings("ignore")]
OPTIONS = package._options.OPTIONS
TYPES = {"compare": "CompareOptions",
         "load": "ReadingOptions", "table": "TableOptions", "stats": "StatsOptions", "plot": "PlotOptions"}
RUNS = "T*.zip/log"

# Each has a source, the program's words and Python's keywords.
READING = [
    ("odd.txt", "--skip 1 --separator ';' --decimal , --header no --encoding latin1 --ragged",
     dict(skip=1, separator=";", decimal=",", header=False, encoding="latin1", ragged=True)),
    ("keys.csv", "--text --no-guard --map", dict(text=True, guard=False, map=True)),
    ("keys.csv", "--no-map", dict(map=False))]
TABLE = [
    (RUNS, "--columns step,a,y --with params --calc y=a*T --where 'step > 1' --where 'T > 1'",
     dict(columns=["step", "a", "y"], with_="params", calc={"y": "a*T"}, where=["step > 1", "T > 1"])),
    (RUNS, "--from-path 'T{t}_s{s}' --burn-in 2", dict(from_path="T{t}_s{s}", burn_in=2)),
    (RUNS, "--join keys.csv --on step --join-stat max",
     dict(join=pathlib.Path("keys.csv"), on="step", join_stat="max")),
    ("part1.csv", "--join part2.csv --on step --interpolate", dict(join="part2.csv", on="step", interpolate=True)),
    (RUNS, "--grid step=0:5:0.5 --per-run 'm=mean(a)'", dict(grid="step=0:5:0.5", per_run={"m": "mean(a)"})),
    (RUNS, "--per-run 'best=max(a)' --unfinished", dict(per_run={"best": "max(a)"}, unfinished=True)),
    ("keys.csv", "--runs k --index step --restarts keep", dict(runs="k", index="step", restarts="keep")),
    ("part*.csv", "--parts", dict(parts=True)),
    ("atoms.dump", "--total x", dict(total="x")),
    ("uneven.npz", "--short cut --flatten", dict(short="cut", flatten=True))]
GROUPING = [
    (RUNS, "--with params --by T --over source --derive 'v=var(a)'",
     dict(with_="params", by="T", over="source", derive={"v": "var(a)"})),
    (RUNS, "--with params --by T --over source --weight b --columns a",
     dict(with_="params", by="T", over="source", weight="b", columns="a"))]
COMPARE = [
    (RUNS, "--from-path 'T{T}_s{seed}' --per-run 'x=mean(a)' --by T --weight b --better min --paired",
     dict(from_path="T{T}_s{seed}", per_run={"x": "mean(a)"}, by="T", weight="b", better="min", paired=True)),
    (RUNS, "--from-path 'T{T}_s{s}' --per-run 'x=max(a)' --pool s --pair-by s --baseline 'T == 1'",
     dict(from_path="T{T}_s{s}", per_run={"x": "max(a)"}, pool="s", pair_by="s", baseline="T == 1")),
    (RUNS, "--per-run 'x=max(a)' --incomplete T1_s0.zip/log",
     dict(per_run={"x": "max(a)"}, incomplete="T1_s0.zip/log")),
    (RUNS, "--per-run 'x=max(a)' --shares", dict(per_run={"x": "max(a)"}, shares=True))]
STATS = [(RUNS, "--stat mean,p95 --sort=-mean", dict(stat=["mean", "p95"], sort="-mean")),
         (RUNS, "--by step --carry", dict(by="step", carry=True))]
PLOT = [
    (RUNS, "--mean --band sd --panels --title T --xlabel s --ylabel A --ylabel B --no-notes --width 500 --height 90",
     dict(mean=True, band="sd", panels=True, title="T", xlabel="s", ylabel=["A", "B"], notes=False, width=500,
          height=90)),
    (["T1_*.zip/log", "T2_*.zip/log"], "--mean --columns a", dict(mean=True, columns="a")),
    (RUNS, "--only 'T2_*.zip/log'", dict(only="T2_*.zip/log")),
    (RUNS, "--mean --carry", dict(mean=True, carry=True)),
    ("T1_s0.zip/log", "--right b --log right --x-range 1: --y-range=-3:3 --right-range 1:9 --legend A,B --smooth 2",
     dict(right="b", log="right", x_range=(1, None), y_range=(-3, 3), right_range="1:9", legend="A,B", smooth=2)),
    ("T1_s0.zip/log", "--columns a --best min --hline 1 --vline 2:here --curve x/4",
     dict(columns="a", best="min", hline=1, vline="2:here", curve="x/4")),
    ("T1_s0.zip/log", "--kind scatter --x a --columns b --no-fit", dict(kind="scatter", x="a", columns="b", fit=False)),
    ("T1_s0.zip/log", "--model a=k*b --start k=2 --error b", dict(model="a=k*b", start={"k": 2}, error="b")),
    ("T1_s0.zip/log", "--together", dict(together=True)),
    ("T1_s0.zip/log", "--kind histogram --columns a --bins 3", dict(kind="histogram", columns="a", bins=3)),
    ("uneven.npz", "--columns p --row 0", dict(columns="p", row=0))]
CASES = {"compare": COMPARE,
         "table": READING + TABLE, "stats": READING[:1] + TABLE + GROUPING + STATS, "plot": TABLE + GROUPING + PLOT}


@pytest.fixture
def files():
    random = np.random.default_rng(1)
    for T, seed in (1, 0), (1, 1), (2, 0), (2, 1):
        rows = 8 - seed
        log = {"step": np.arange(rows), "a": random.normal(size=rows), "b": random.uniform(1, 9, rows)}
        package.save({"params": {"T": T}, "log": log}, f"T{T}_s{seed}.zip")
    write("keys.csv", "step,k,c\n0,1,5\n1,1,6\n0,2,7\n1,2,9\n")
    dump = "ITEM: TIMESTEP\n{0}\nITEM: NUMBER OF ATOMS\n2\nITEM: ATOMS id x\n1 {0}.5\n2 3\n"
    write("atoms.dump", "".join(map(dump.format, range(3))))
    write("part1.csv", "step,a\n0,1\n1,2\n2,3\n")
    write("part2.csv", "step,a\n2,5\n3,6\n")
    pathlib.Path("odd.txt").write_bytes(b"above\n1;2,5;\xe9\n3;4,5\n")
    np.savez("uneven.npz", p=np.arange(24.0).reshape(2, 3, 4), q=[1, 2, 3])


def run(command, source, words, output):
    datafs(command, *([source] if isinstance(source, str) else source), *shlex.split(words), "-o", output, warns="")
    return read(output)


@pytest.mark.parametrize("function, source, words, keywords", [
    pytest.param(function, *case, id=f"{function} {case[1]}") for function in CASES for case in CASES[function]])
def test_the_result_is_the_program_s(files, function, source, words, keywords):
    result = getattr(package, function)(source, **keywords)
    if function == "plot":
        assert result._repr_svg_() == run("plot", source, words, "theirs.svg")
        result.save("ours.csv")
    else:
        package.save(result, "ours.csv")
    assert read("ours.csv") == run("cat" if function == "table" else function, source, words, "theirs.csv")


def test_those_cases_have_every_option():
    tried = {name for cases in CASES.values() for _, words, _ in cases for name in re.findall(r"--([\w-]+)", words)}
    assert tried == {option.name for option in OPTIONS.values()} | {"width", "height"}


def test_a_plot_s_numbers_are_whole_and_do_not_replace_its_source():
    package.save(pd.DataFrame({"step": range(50_000), "a": np.random.default_rng(1).normal(size=50_000)}), "t.csv")
    picture = package.plot("t.csv")
    assert len(picture.to_table()) == 50_000
    with pytest.raises(ValueError, match="would replace"):
        picture.save("./t.csv")
    with pytest.raises(ValueError, match="mean= goes with neither over= nor derive="):
        package.plot("t.csv", mean=True, over="source")


def types_of(function):
    return typing.get_type_hints(getattr(package._keywords, TYPES[function]))


@pytest.mark.parametrize("function", TYPES)
def test_the_typed_keywords_are_those_of_the_table_of_options(function):
    listed = re.findall(r"^ +(\w+)=", getattr(package, function).__doc__, re.M)
    assert set(types_of(function)) == {*listed, *(keyword.removeprefix("no_") for keyword in listed)}
    assert set(listed) <= set(inspect.signature(getattr(package, function)).parameters)
    assert getattr(package, function).__annotations__["options"] == f"Unpack[{TYPES[function]}]"


def choices_of(keyword):
    """As the library lists them when it refuses a word."""
    try:
        function = package.compare if OPTIONS[keyword].group == "compare" else package.plot
        function({"a": [1, 2]}, **{keyword: "?"})
    except (ValueError, KeyError, OSError) as error:
        if listed := re.fullmatch(r"\w+= takes ((?:\S+, )*\S+) or (\S+), not '\?'", str(error)):
            return {*listed[1].split(", "), listed[2]}
    return None


@pytest.mark.parametrize("keyword", OPTIONS)
def test_each_type_suits_its_option(keyword):
    types = {name: kind for function in TYPES for name, kind in types_of(function).items()}
    option, kinds = OPTIONS[keyword], typing.get_args(types[keyword])
    containers = {"many": {Iterable}, "names": {Iterable}, "range": {tuple}, "formulas": {Mapping},
                  "numbers": {Mapping}}
    assert set(map(typing.get_origin, kinds)) & {Iterable, Mapping, tuple} == containers.get(option.form, set())
    assert (bool in kinds) == (option.form == "flag" or option.placeholder == "yes|no")
    assert (int in kinds) == (option.placeholder in ("N", "auto|N"))
    if option.form == "one" and (choices := choices_of(keyword)):
        assert {word for kind in kinds for word in typing.get_args(kind)} == choices
