"""Each step of a job counts once, no rank's share passes for the job's value, and `--total` sums the shares."""
import json
import re
import urllib.request

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, python_package, read, refused, write
from runs import save_run
from series import autoregressive

ORDERS = pytest.mark.parametrize("order", [["step", "rank"], ["rank", "step"]])


def job(ranks=(4, 2), steps=600, seed=0):
    """`E` is global and drifts, `mass` is each rank's own, and `cells` is a share that is equal on all ranks."""
    sizes = np.repeat(ranks, steps // len(ranks))
    step = np.repeat(np.arange(len(sizes)), sizes)
    energy = autoregressive(0.5, len(sizes), seed=seed) + np.linspace(0, 0.3, len(sizes))
    return pd.DataFrame({"step": step, "rank": np.concatenate([np.arange(size) for size in sizes]), "E": energy[step],
                         "mass": np.random.default_rng(seed).random(len(step)), "cells": 12 // sizes[step]})


def save(path, rows, order=("step", "rank")):
    save_run(path, **{name: column.values for name, column in rows.sort_values(list(order)).items()})
    datafs("meta", f"{path}/rank", "datafs.role=part")
    return rows


def save_serial(path, rows):
    save_run(path, **{name: column.values for name, column in rows.items()})


def one_rank(rows):
    return rows.query("rank == 0")[["step", "E"]]


def ask(query):
    return frame(*query.split(), warns="")


def drawn(query):
    datafs("plot", *query.split(), "-o", "drawn.csv", warns="")
    return pd.read_csv("drawn.csv")


def assert_same_numbers(found, expected, query):
    np.testing.assert_allclose(found.select_dtypes("number"), expected.select_dtypes("number"), err_msg=query)


@ORDERS
@pytest.mark.parametrize("ranks, steps", [((4, 2), 600), ((1, 5, 3), 60_000)])
def test_a_global_quantity_has_the_statistics_of_its_steps(order, ranks, steps):
    energy = one_rank(save("job.zip", job(ranks, steps), order)).E
    expected = [steps, energy.mean(), energy.std(), energy.sem(), energy.median()]
    for query in "", "--columns E", "--columns *", "--where mass>=0":
        found = ask(f"stats job.zip {query}").set_index("name")
        assert found.loc["E", ["count", "mean", "sd", "sem", "median"]].tolist() == pytest.approx(expected), query
        assert set(found.index) <= {"step", "rank", "E", "mass", "cells"}


QUERIES = [
    "--columns E", "--columns E --stat first,last,mean_last7,p90,skew,nan_ratio,mcse,tau,min,max",
    "--columns E --burn-in 50", "--columns E --burn-in auto", "--columns E --where E>0",
    "--columns E --weight 1+step%3",
    "--calc late=step>99 --by late --columns E", "--by source --columns E", "--over source --columns E",
    "--by step --columns E --stat mean,sd,sem,err,median", "--by step --carry --columns E --stat mean,sd,sem,err",
    "--calc d=(E-mean(E))^2 --columns d", "--derive v=var(E) --derive n=count(E)", "--derive m=median(E^2)",
    "--derive v=mean((E-mean(E))^2) --over source",
    "--per-run m=mean(E) --per-run s=sem(E^2) --per-run n=count(E) --per-run l=last(E) --per-run t=at_max(step,E)"]
PLOTS = ["--columns E --mean", "--columns E --mean --band sd", "--columns E --kind histogram --bins 9",
         "--columns E --calc late=step>99 -x late --kind bar",
         "--columns E --calc late=step>99 -x late --mean --sort step"]


@ORDERS
def test_jobs_on_any_ranks_give_what_serial_runs_give(order):
    for seed, (ranks, steps) in enumerate([((4, 2), 600), ((1,), 600), ((1, 3), 400)]):
        save_serial(f"one/{seed}.zip", one_rank(save(f"many/{seed}.zip", job(ranks, steps, seed), order)))
    for query in QUERIES:
        assert_same_numbers(ask(f"stats many/*.zip {query}"), ask(f"stats one/*.zip {query}"), query)
    for query in PLOTS:
        assert_same_numbers(drawn(f"many/*.zip {query}"), drawn(f"one/*.zip {query}"), query)


@ORDERS
def test_the_line_through_a_scatter_plot_counts_a_global_point_once(order):
    rows = save("job.zip", job().assign(M=lambda rows: rows.E + np.sin(rows.step)), order)
    save_serial("one.zip", rows.query("rank == 0")[["step", "E", "M"]])
    save_serial("all.zip", rows[["E", "mass"]])

    def line(path, x, y):
        datafs("plot", path, "--kind", "scatter", "-x", x, "--columns", y, "-o", "drawn.svg", warns="")
        return re.search(r"y = .*r = [-.\d]+", read("drawn.svg"))[0]

    assert line("job.zip", "E", "M") == line("one.zip", "E", "M")
    for x, y in ("E", "mass"), ("mass", "E"):
        assert line("job.zip", x, y) == line("all.zip", x, y)


@ORDERS
def test_sums_and_the_columns_of_each_rank_take_every_row(order):
    rows = save("job.zip", job(), order)
    for key, stats in ("step", ["sum", "count", "min", "max", "mean"]), ("rank", ["sum", "count", "mean", "sem"]):
        found = ask(f"stats job.zip --by {key} --columns E,mass,cells --stat {','.join(stats)}").set_index(key)
        np.testing.assert_allclose(found, rows.groupby(key)[["E", "mass", "cells"]].agg(stats))
    found = ask("stats job.zip --columns mass,cells --stat sum,l1,median,count")
    assert found.values[0, 1:].tolist() == pytest.approx([*[rows.mass.sum()] * 2, rows.mass.median(), len(rows)])
    assert found.values[1, 1:].tolist() == [7200, 7200, 4.5, 600]
    assert ask("cat job.zip --per-run n=sum(cells)").n[0] == ask("stats job.zip --derive n=sum(cells)").n[0] == 7200


def test_a_filter_neither_makes_a_column_global_nor_loses_its_steps():
    rows = save("job.zip", job().assign(spin=lambda rows: (rows.mass > 0.5) * 1))
    up = rows.query("spin == 1")
    found = ask("stats job.zip --where spin==1 --calc heavy=mass>2 --columns spin,heavy,E --stat count,mean")
    assert found["count"].tolist() == [len(up), len(up), up.step.nunique()]
    assert found["mean"][2] == pytest.approx(up.groupby("step").E.first().mean())


def test_a_rank_that_does_not_log_a_quantity_has_no_say_in_it():
    rows = save("job.zip", job((4, 3)).assign(E=lambda rows: rows.E.where(rows["rank"] != 0)))
    energy = rows.query("rank == 1").E
    found = ask("stats job.zip --columns E --stat count,mean,last")
    assert found.values[0, 1:].tolist() == pytest.approx([600, energy.mean(), energy.iloc[-1]])


def test_each_level_has_its_own_steps_and_a_tensor_may_be_global():
    levels = {"step": job((4, 2), 60), "epoch": job((3, 2), 6, 1).rename(columns={"step": "epoch"})}
    for level, rows in levels.items():
        save_run(f"{level}.zip", **{name: rows[name].values for name in rows}, v=np.outer(rows.E, [1, 2]))
        datafs("meta", f"{level}.zip/rank", "datafs.role=part")
        datafs("cp", f"{level}.zip", f"job.zip/{level}")
    for query in "", "--columns step/v,epoch/v":
        found = ask(f"stats job.zip {query}").set_index("name")
        for level, rows in levels.items():
            assert found["sem"][f"{level}/v[1]"] == pytest.approx(2 * rows.query("rank == 0").E.sem())
    assert "different Log levels" in refused("cat", "job.zip", "--total", "step/mass")


def test_without_an_index_the_nth_rows_are_a_step():
    rows = job((3,), 50)
    save("job.zip", rows.drop(columns="step"), ["rank", "E"])
    assert ask("stats job.zip --columns E")["sem"][0] == pytest.approx(one_rank(rows).E.sem())


@ORDERS
def test_the_value_at_a_step_is_refused_where_the_ranks_differ(order):
    rows = job(steps=60_000)
    rows["settles"] = rows.mass.where(rows.step < 59_999, 7)
    save("job.zip", rows, order)
    for formula in "last(mass)", "first(2*mass*E)", "at_max(mass,E)", "at_min(mass,mass)", "mean_last2(mass)":
        assert "--total mass," in refused("cat", "job.zip", "--per-run", f"x={formula}")
    for query in "--stat last", "--stat first --columns mass", "--stat last --by step", "--stat mean_last2":
        assert "--total mass," in refused("stats", "job.zip", *query.split())
    assert "--total settles," in refused("stats", "job.zip", "--stat", "first", "--columns", "settles")
    assert ask("stats job.zip --stat last --columns settles,E")["last"].tolist() == [7, rows.E.iloc[-1]]
    found = ask("cat job.zip --per-run a=last(settles) --per-run b=at_max(E,mass) --per-run c=at_max(rank,mass)")
    assert found.values[0].tolist() == [7, *rows.loc[rows.mass.idxmax(), ["E", "rank"]]]
    assert "several parts" in refused("cat", "job.zip", "--per-run", "r=at_max(rank,E)")
    own = rows.groupby("rank").mass.last()
    assert ask("stats job.zip --by rank --columns mass --stat last")["mass/last"].tolist() == own.tolist()
    assert ask("cat job.zip --where rank==1 --per-run m=last(mass)").m[0] == own[1]
    assert ask("cat job.zip --runs rank --per-run m=last(mass)").m.tolist() == own.tolist()


def test_the_list_of_runs_has_a_gap_where_the_ranks_differ(browse):
    rows = save("sweep/a.zip", job())
    save("sweep/b.zip", job((4, 1)))
    found = frame("runs", "sweep", warns=r"'mass' has no one last value.*--total mass.*a\.zip")
    assert found.E[0] == rows.E.iloc[-1] and found.mass.isna().tolist() == [True, False] and "rank" not in found
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(browse("sweep") + "runs?path=.") as answer:
        assert "'mass' has no one last value" in json.dumps(json.load(answer))


@ORDERS
@pytest.mark.parametrize("steps", [600, 60_000])
def test_totals_are_one_row_for_each_step(order, steps):
    rows = save("job.zip", job(steps=steps).assign(load=lambda rows: rows.mass ** 2), order)
    totals = rows.groupby("step").agg({"E": "first", "mass": "sum", "cells": "sum", "load": "mean"}).reset_index()
    pd.testing.assert_frame_equal(ask("cat job.zip --total mass,cells"), totals)
    pd.testing.assert_frame_equal(ask("head job.zip -n 3 --total mass,cells"), totals.head(3))
    save_serial("totals.zip", totals)
    for query in "", "--burn-in 9 --where mass>1", "--per-run m=last(mass)", "--derive v=var(mass/cells)":
        assert_same_numbers(ask(f"stats job.zip --total mass,cells {query}"), ask(f"stats totals.zip {query}"), query)
    np.testing.assert_allclose(drawn("job.zip --total mass --columns mass")["mean"], totals.mass)


def test_a_calculation_comes_before_the_totals_only_if_they_need_it():
    rows = save("job.zip", job())
    found = ask("cat job.zip --calc a=mass^2 --calc b=a+diff(E) --calc c=1/mass --total mass,b")
    change = rows.groupby("rank").E.diff()
    np.testing.assert_allclose(found.b, (rows.mass ** 2 + change).groupby(rows.step).sum(min_count=1))
    np.testing.assert_allclose(found.c, 1 / rows.groupby("step").mass.sum())


def test_totals_keep_runs_apart_and_make_up_neither_text_nor_errors():
    write("a.csv", "seed,step,rank,m/mean,m/sem,host,opt\n1,0,0,1,1,a,x\n1,0,1,2,1,b,x\n2,0,0,4,1,a,x\n2,0,1,8,1,b,x\n")
    found = ask("cat a.csv --total m")
    assert found[["seed", "m/mean", "opt"]].values.tolist() == [[1, 3, "x"], [2, 12, "x"]]
    assert found[["m/sem", "host"]].isna().all(axis=None)


def test_a_fit_takes_each_step_of_global_columns_once():
    rows = save("job.zip", job())
    save_serial("one.zip", one_rank(rows))
    pd.testing.assert_frame_equal(ask("fit job.zip --model E=a*step+b"), ask("fit one.zip --model E=a*step+b"))
    assert ask("fit job.zip --model mass=a*step+b").dof[0] == len(rows) - 2


def test_totals_that_mean_nothing_are_refused():
    save("job.zip", job().assign(kind=lambda rows: rows["rank"] % 2))
    assert "cannot sum it" in refused("cat", "job.zip", "--total", "step")
    assert "mas" in refused("cat", "job.zip", "--total", "mas")
    for key in "kind", "rank":
        assert "is no key" in refused("stats", "job.zip", "--total", "mass", "--by", key)
    write("again.csv", "step,x\n" + "".join(f"{step},1\n" for step in [*range(9), *range(5, 12)]))
    assert "--restarts" in refused("cat", "again.csv", "--total", "x")


@pytest.mark.unsanitized
def test_python_has_the_same():
    dfs, rows = python_package(), save("job.zip", job())
    np.testing.assert_allclose(dfs.table("job.zip", total="mass")["mass"], rows.groupby("step").mass.sum())
    assert dfs.stats("job.zip", columns="E")["count"][0] == 600
    with pytest.raises(ValueError, match="total='mass'"):
        dfs.table("job.zip", per_run={"m": "last(mass)"})["m"]
