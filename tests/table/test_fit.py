"""`datafs fit`, against NIST's certified values and scipy."""
import re

import numpy as np
import pandas as pd
import pytest
from harness import DATA, datafs, frame, needs_data, python_package, read, refused, sh, write
from scipy import optimize, signal, special, stats

NIST = {
    "BoxBOD": "b1*(1-exp(-b2*x))", "Chwirut2": "exp(-b1*x)/(b2+b3*x)", "DanWood": "b1*x^b2",
    "Eckerle4": "(b1/b2)*exp(-0.5*((x-b3)/b2)^2)",
    "Gauss1": "b1*exp(-b2*x) + b3*exp(-(x-b4)^2/b5^2) + b6*exp(-(x-b7)^2/b8^2)",
    "Kirby2": "(b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)", "MGH17": "b1 + b2*exp(-x*b4) + b3*exp(-x*b5)",
    "Misra1a": "b1*(1-exp(-b2*x))", "Rat42": "b1/(1+exp(b2-b3*x))",
    "Thurber": "(b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)"}
X = np.linspace(0.1, 0.9, 40)


def save(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def assert_equals_scipy(row, function, x, y, start, sigma=None, rel=1e-5):
    found, covariance = optimize.curve_fit(function, x, y, list(start.values()), sigma, sigma is not None,
                                           xtol=1e-14, ftol=1e-14)
    assert [row[name] for name in start] == pytest.approx(found, rel=rel)
    assert [row[f"{name}/err"] for name in start] == pytest.approx(np.sqrt(np.diag(covariance)), rel=10 * rel)
    assert row["chi2"] == pytest.approx((((y - function(x, *found)) / (1 if sigma is None else sigma)) ** 2).sum())
    assert row["dof"] == len(y) - len(start)


@needs_data
@pytest.mark.parametrize("start", [1, 2])
@pytest.mark.parametrize("name", NIST)
def test_nist_s_certified_values(name, start):
    text = read(DATA / f"nist/fits/{name}.dat")
    certified = re.findall(r"^ +(b\d) = +(\S+) +(\S+) +(\S+) +(\S+)", text, re.M)
    write("data.txt", text[text.rindex("Data:") + 5:])
    row = frame("fit", "data.txt", "--model", f"y = {NIST[name]}",
                "--start", ",".join(f"{line[0]}={line[start]}" for line in certified), warns="").iloc[0]
    for parameter, _, _, value, error in certified:
        assert (row[parameter], row[f"{parameter}/err"]) == pytest.approx((float(value), float(error)), rel=1e-8)
    assert row["chi2"] == pytest.approx(float(re.search(r"Sum of Squares: +(\S+)", text).group(1)), rel=1e-9)


@pytest.mark.parametrize("term, function", [
    *((f"{name}(b*x)", lambda x, b, f=getattr(np, name.replace("a", "arc", name[0] == "a")): f(b * x))
      for name in "exp sin cos tan asin acos atan sinh cosh tanh asinh atanh".split()),
    *((f"{name}(b + x)", lambda x, b, f=getattr(np, name): f(b + x)) for name in ("sqrt", "log", "log2", "log10")),
    ("acosh(1 + b*x)", lambda x, b: np.arccosh(1 + b * x)), ("erf(b*x)", lambda x, b: special.erf(b * x)),
    ("atan2(b, x*b^3)", lambda x, b: np.arctan2(b, x * b ** 3)),
    ("hypot(b, x*b^2)", lambda x, b: np.hypot(b, x * b * b)),
    ("abs(x - b)", lambda x, b: abs(x - b)), ("max(b - x, 0)^b", lambda x, b: np.maximum(b - x, 0) ** b),
    ("min(x, b)", np.minimum), ("if(x < b, sqrt(b - x)^3, 0)", lambda x, b: np.maximum(b - x, 0) ** 1.5),
    ("(x + b^2) % (3*b)", lambda x, b: x + b * b), ("(x - 0.1)^b", lambda x, b: (x - 0.1) ** b),
    ("exp(-x/b)/sum(exp(-x/b))", lambda x, b: np.exp(-x / b) / np.exp(-x / b).sum()),
    ("cumsum(x^b)/max(x)", lambda x, b: np.cumsum(x ** b) / x.max())])
def test_each_function_has_its_derivative(term, function):
    y = 2 * function(X, 0.71) + 1e-4 * noise(len(X))
    row = frame("fit", save("t.csv", x=X, y=y), "--model", f"y = a*({term})", "--start", "a=2.1,b=0.7").iloc[0]
    assert_equals_scipy(row, lambda x, a, b: a * function(x, b), X, y, {"a": 2, "b": 0.71})


def test_a_parameter_that_is_large_against_its_effect():
    t = 1.7e9 + np.arange(40.0)
    y = 3 * np.exp(-((t - t[21]) / 5) ** 2) + 0.01 * noise(40)
    row = frame("fit", save("t.csv", t=t, y=y), "--model", "y = a*exp(-((t - t0)/w)^2)", "--start", "t0=1700000018,w=3")
    row["t0"] -= 1.7e9
    assert_equals_scipy(row.iloc[0], lambda t, a, t0, w: a * np.exp(-((t - t0) / w) ** 2), t - 1.7e9, y,
                        {"a": 3, "t0": 21, "w": 5})


@pytest.fixture
def runs():
    rows = pd.DataFrame([(kind, size, seed) for kind in "pq" for size in (4, 8, 16, 32) for seed in range(5)],
                        columns=["kind", "L", "seed"])
    rows["chi"] = 1.1 * rows["L"] ** np.where(rows["kind"] == "p", 1.75, 2) * (1 + 0.05 * noise(len(rows)))
    rows.to_csv("runs.csv", index=False)
    return rows


def test_it_weighs_the_means_of_stats_by_their_errors(runs):
    sh("datafs stats runs.csv --by kind,L --columns chi | datafs fit --model 'chi = a*L^g' --by kind > fit.tsv")
    sh("datafs stats runs.csv --by kind,L --columns chi > means.tsv")
    fitted = frame("cat", "fit.tsv")
    assert list(fitted) == ["kind", "a", "a/err", "g", "g/err", "chi2", "dof"]
    logs = frame("fit", "means.tsv", "--model", "log(chi/mean) = c + g*log(L)", "--by", "kind")
    plain = frame("fit", "means.tsv", "--model", "chi = a*L^g", "--by", "kind", "--error", "none")
    named = frame("fit", "means.tsv", "--model", "chi = a*L^g", "--by", "kind", "--error", "2*chi/sd")
    for i, (_, rows) in enumerate(runs.groupby("kind")):
        means = rows.groupby("L")["chi"].agg(["mean", "sem", "std"])
        size, chi = means.index.to_numpy(), means["mean"].to_numpy()
        for found, sigma in (fitted, means["sem"]), (plain, None), (named, 2 * means["std"]):
            assert_equals_scipy(found.iloc[i], lambda x, a, g: a * x ** g, size, chi, {"a": 1, "g": 2}, sigma)
        assert_equals_scipy(logs.iloc[i], lambda x, c, g: c + g * np.log(x), size, np.log(chi), {"c": 1, "g": 2},
                            means["sem"] / chi)


def test_gaps_are_left_out_and_exact_data_fits():
    write("t.csv", "x,y,b\n1,3,0\n2,,0\n,4,0\n3,7,0\n4,9,0\n")
    row = frame("fit", "t.csv", "--model", "y = a/0.5*x + b", "--start", "b=5").iloc[0]
    assert row[["b", "a", "a/err", "dof"]].tolist() == pytest.approx([1, 1, 0, 1])
    assert frame("fit", "t.csv", "--model", "y = a*x + c", "--where", "x > 2")["a/err"].isna().all()


@pytest.mark.parametrize("words, message", [
    (["--model", "y = a*b*x"], "cannot tell a, b apart"), (["--model", "y = a*x + b + c"], "cannot tell b, c apart"),
    (["--model", "y = a*x + floor(b)"], "b has no effect"), (["--model", "y = a*(1 - exp(-b*x^0.5))"], "--start"),
    (["--model", "y = a*log(b - x)"], "at its start, the model is -inf in the row with x = 1"),
    (["--model", "log(y - 2) = a*x"], "the left side is -inf"), (["--model", "a*x"], "--model takes an equation"),
    (["--model", "y = a*X"], "'X' is taken for a parameter, since the column is 'x'"),
    (["--model", "y = x"], "no parameter"), (["--model", "z = a*x"], "'z'"), (["--model", "y = a*kind"], "text"),
    (["--model", "y = a*x", "--start", "A=2"], "--start has 'A'"), (["--model", "y = dof*x"], "two columns 'dof'"),
    (["--model", "y = a*x", "--error", "x - 1"], "the error is 0 in the row with x = 1"),
    (["--model", "y = a*x + b", "--by", "x"], "for x = 1, it has 2 parameters, and only 1 row"),
    (["--model", "y = a*x", "--where", "x > 9"], "no rows")])
def test_what_cannot_be_fitted_is_an_error(words, message):
    assert message in refused("fit", write("t.csv", "kind,x,y\np,1,2\np,2,4.1\np,3,5.9\nq,4,8\n"), *words)


@pytest.mark.parametrize("model, function, x, truth", [
    ("a*exp(-k*x)", lambda x, a, k: a * np.exp(-k * x), np.linspace(0, 1000, 30), dict(a=5, k=0.005)),
    ("a*exp(-x/t)", lambda x, a, t: a * np.exp(-x / t), np.linspace(0, 1e-8, 30), dict(a=2, t=2e-9)),
    ("a*exp(-x/t) + c", lambda x, a, t, c: a * np.exp(-x / t) + c, np.linspace(0, 5e3, 3000), dict(a=5e3, t=450, c=50)),
    ("a*exp(-(x - m)^2/(2*s^2))", lambda x, a, m, s: a * np.exp(-(x - m) ** 2 / (2 * s * s)), np.linspace(0, 20, 60),
     dict(a=10, m=12, s=1.5)),
    ("a/(1 + exp((m - x)/s))", lambda x, a, m, s: a / (1 + np.exp((m - x) / s)), np.linspace(250, 350, 50),
     dict(a=40, m=310, s=4)),
    ("a*sin(w*x + p)", lambda x, a, w, p: a * np.sin(w * x + p), np.linspace(0, 20, 100), dict(a=2, w=3, p=0.5))])
def test_usual_curves_need_no_start(model, function, x, truth):
    y = function(x, **truth) + 0.01 * truth["a"] * noise(len(x))
    row = frame("fit", save("t.csv", x=x, y=y), "--model", f"y = {model}").iloc[0]
    assert_equals_scipy(row, function, x, y, truth, rel=1e-4)


def test_errors_allow_for_correlated_steps():
    groups, steps = 200, 2000
    wander = signal.lfilter([1], [1, -0.9], noise((groups, steps + 200)))[:, 200:]
    x = np.arange(steps) // 500
    rows = dict(g=np.repeat(range(groups), steps), x=np.tile(x, groups), y=(2 * x + wander).ravel())
    np.savez("steps.npz", step=np.tile(range(steps), groups), **rows)
    found = frame("fit", "steps.npz", "--model", "y = a + b*x", "--by", "g", warns="errors are widened")
    assert 0.9 <= np.mean(abs(found["b"] - 2) < 1.96 * found["b/err"]) < 0.99
    np.savez("rows.npz", **rows)
    assert datafs("fit", "rows.npz", "--model", "y = a + b*x", "--by", "g", warns="miss the model alike")


@pytest.mark.parametrize("name, words", [("err", []), ("y_err", []), ("yerr", []), ("dy", ["--error", "dy"])])
def test_a_column_of_errors_is_not_overlooked(name, words):
    sigma = 0.02 + X ** 4
    y = 2 * X + sigma * noise(len(X))
    model = [save("t.csv", x=X, y=y, **{name: sigma}), "--model", "y = a*x"]
    row = frame("fit", *model, *words).iloc[0]
    assert_equals_scipy(row, lambda x, a: a * x, X, y, {"a": 2}, sigma)
    datafs("plot", *model, *words, "-o", "t.svg")
    assert f"a = {row['a']:.3f} ± {row['a/err']:.3f}" in read("t.svg")
    assert not words or "'dy' may be the error of 'y'" in refused("fit", *model)
    assert datafs("fit", *model, "--error", "0.01", warns="chi2 is far above dof")


@pytest.mark.parametrize("command", ["fit", "plot"])
def test_a_calculation_does_not_drop_errors_in_silence(command):
    write("t.csv", "x,y,y/err\n1,2.1,0.1\n2,3.9,0.1\n3,6.1,0.2\n")
    for words in ["--calc", "u=2*y", "--calc", "z=u", "--model", "z = a*x"], ["--calc", "y=2*y", "--model", "y = a*x"]:
        assert "drops its errors" in refused(command, "t.csv", *words)
    assert datafs(command, "t.csv", "--calc", "z=2*y", "--calc", "z/err=2*`y/err`", "--model", "z = a*x")


def test_steps_that_a_restart_repeats_are_not_fitted_twice():
    write("t.csv", "step,y\n" + "".join(f"{step},{2 * step}\n" for step in (0, 1, 2, 3, 4, 3, 4, 5)))
    assert "--restarts" in refused("fit", "t.csv", "--model", "y = a*step")


def test_a_plot_draws_the_fit_with_its_band_and_its_parameters(runs):
    sh("datafs stats runs.csv --by kind,L --columns chi > means.tsv")
    model = ["--model", "chi = a*L^g"]
    fitted = frame("fit", "means.tsv", *model, "--by", "kind")
    for source in ["means.tsv"], ["runs.csv", "--over", "seed", "-x", "L", "--columns", "chi"]:
        datafs("plot", *source, *model, "--by", "kind", "-o", "drawn.csv")
        drawn = frame("cat", "drawn.csv")
        for i, (kind, rows) in enumerate(runs.groupby("kind")):
            curve = drawn[drawn["series"].str.contains(f"{kind}: a = ")]
            a, g = fitted.loc[i, ["a", "g"]]
            shown = re.search(r"g = (\S+) ± ([\d.]+)", curve["series"].iloc[0]).groups()
            assert list(map(float, shown)) == pytest.approx([g, fitted.loc[i, "g/err"]], abs=6e-4)
            means = rows.groupby("L")["chi"].agg(["mean", "sem"])
            _, covariance = optimize.curve_fit(lambda x, a, g: a * x ** g, means.index, means["mean"], [a, g],
                                               means["sem"], True)
            x = curve["x"].to_numpy()
            slopes = np.array([x ** g, a * x ** g * np.log(x)])
            assert (x[0], x[-1]) == (4, 32) and curve["mean"].tolist() == pytest.approx(a * x ** g)
            assert curve["error"].tolist() == pytest.approx(np.sqrt((slopes * (covariance @ slopes)).sum(0)), rel=1e-4)
    assert "one column on each side" in refused("plot", "means.tsv", "--model", "log(chi) = a*L")


def test_a_scatter_plot_s_line_has_errors():
    y = 2 * X - 1 + 0.2 * noise(len(X))
    datafs("plot", save("t.csv", x=X, y=y), "--kind", "scatter", "-x", "x", "-o", "t.svg")
    line = stats.linregress(X, y)
    assert (f"y = ({line.slope:.2f} ± {line.stderr:.2f}) x - ({-line.intercept:.3f} ± {line.intercept_stderr:.3f})"
            in read("t.svg"))


@pytest.mark.unsanitized
def test_python_fits_a_frame(runs):
    package = python_package()
    found = package.fit(runs, "chi = a*L^g", by="kind", start={"g": 2}, sort="-g").to_pandas()
    pd.testing.assert_frame_equal(found, frame("fit", "runs.csv", "--model", "chi = a*L^g", "--by", "kind",
                                               "--start", "g=2", "--sort", "-g"), check_dtype=False)
    with pytest.raises(ValueError, match="start="):
        package.fit(runs, "chi = a*b*L")


def test_a_group_that_cannot_be_fitted_has_a_row_of_nan():
    y = 2 * X + noise(40)
    save("t.csv", g=["a"] * 20 + ["lone"] + ["b"] * 19, x=X, y=y)
    asked = "t.csv", "--model", "y = m*x + c", "--by", "g"
    found = frame("fit", *asked, warns=r"cannot be fitted.*g = lone \(it has 2 parameters").set_index("g")
    np.testing.assert_allclose(found.loc[["a", "b"], ["m", "c"]],
                               [np.polyfit(X[rows], y[rows], 1) for rows in (slice(20), slice(21, 40))])
    assert found.index.tolist() == ["a", "lone", "b"] and found.loc["lone"].isna().all()
    datafs("plot", *asked, "-o", "t.svg")
    assert "lone cannot be fitted" in read("t.svg") and read("t.svg").count("m = ") == 2
    assert "for g = lone, it has 2" in refused("fit", *asked, "--where", "g == 'lone'")


@pytest.mark.parametrize("model", ["E/m^2 = a*x + b", "E/m/m = a*x + b", "E/mean/m^2 = a*x + b + 0*E/m"])
def test_a_slash_after_the_name_of_a_mean_divides(model):
    m, y, errors = 1 + X, 2 * X + 0.1 * noise(40), np.full(40, 0.1)
    save("t.csv", x=X, m=m, **{"E/mean": y * m ** 2, "E/err": errors * m ** 2})
    row = frame("fit", "t.csv", "--model", model, *["--error", "E/err/m^2"] * model.endswith("m")).iloc[0]
    assert_equals_scipy(row, lambda x, a, b: a * x + b, X, y, {"a": 2, "b": 0}, errors)
