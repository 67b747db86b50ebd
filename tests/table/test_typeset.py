"""Tables in Markdown and LaTeX."""
import html
import re
from decimal import Decimal

import numpy as np
import pytest
from harness import datafs, python_package, read, refused, sh, write

package = python_package()
TEXTS = ["a|b", "\\|", "end\\", "_a_ b_c *d* **e**", "& % $x$ # ^ ~~s~~ {}", "[1] [a](b) ![c](d)", "*",
         "<b>x</b> &amp;", "\"q\" ''r''", "`code` !`", "a--b---c ,,", "two\nlines\t\x1b", " edge ",
         "https://example.org www.example.org", "\\input{x} \\\\", "γ/ν ≈ 7/4",
         "µm² Å °C χ₀ ⟨E⟩ − ∞", "Zoë Dvořák Łąka þ «ß»"]


def cells(*words, format="markdown"):
    """The headings and the rows."""
    text = datafs(*words, "--format", format)
    if format == "markdown":
        lines = [line[1:-1].split(" | ") for line in text.splitlines() if not re.fullmatch(r"[-|: ]+", line)]
    else:
        lines = [line[:-2].split(" & ") for line in text.splitlines() if line.endswith("\\\\")]
    return [[cell.strip() for cell in line] for line in lines]


def save_pairs(values, errors):
    np.savez("t.npz", mean=np.float64(values), err=np.float64(errors))


def test_a_value_and_its_error_are_rounded_together():
    cases = [(1.23412, 0.0052, "1.234(5)", "1.234 ± 0.005"), (1.23412, 0.00123, "1.2341(12)", "1.2341 ± 0.0012"),
             (1.23412, 0.0096, "1.234(10)", "1.234 ± 0.010"), (1.23412, 0.0099999, "1.234(10)", "1.234 ± 0.010"),
             (1234.1, 52, "1230(50)", "1230 ± 50"), (12.34, 1.2, "12.3(1.2)", "12.3 ± 1.2"),
             (3, 520, "0(500)", "0 ± 500"),
             (9.9996, 0.005, "10.000(5)", "10.000 ± 0.005"), (-0.0001, 0.05, "0.00(5)", "0.00 ± 0.05"),
             (-0.0, 0.5, "0.0(5)", "0.0 ± 0.5"), (1.2341e-7, 5e-10, "1.234(5)×10⁻⁷", "(1.234 ± 0.005)×10⁻⁷"),
             (-6.0221e23, 4e20, "-6.022(4)×10²³", "(-6.022 ± 0.004)×10²³"), (0, 5e-9, "0(5)×10⁻⁹", "(0 ± 5)×10⁻⁹"),
             (1.7e308, 1e307, "1.70(10)×10³⁰⁸", "(1.70 ± 0.10)×10³⁰⁸"), (1.5, 1e-30, *["1.5 ± 1.0×10⁻³⁰"] * 2),
             (1.5, 0, *["1.5 ± 0"] * 2), (1.5, np.nan, "1.5", "1.5"), (1.5, np.inf, *["1.5 ± ∞"] * 2),
             (-np.inf, 1, "-∞", "-∞"), (np.nan, 1, "–", "–")]
    values, errors, short, long = zip(*cases)
    save_pairs(values, errors)
    assert cells("cat", "t.npz", "--notation", "parentheses") == [["mean"], *([cell] for cell in short)]
    assert cells("cat", "t.npz") == [["mean"], *([cell] for cell in long)]


def test_rounding_stays_within_half_of_the_last_place():
    random = np.random.default_rng(1)
    errors = 10 ** random.uniform(-300, 290, 500)
    errors[:250] = 10 ** random.uniform(-8, 8, 250)
    values = errors * random.normal(size=500) * 10 ** random.uniform(-2, 9, 500)
    save_pairs(values, errors)
    for x, error, [cell] in zip(values, errors, cells("cat", "t.npz", "--notation", "plus-minus", format="latex")[1:]):
        shown, doubt, power = re.fullmatch(r"\$\(?(\S+) \\pm ([\d.]+)(?:\)\\times10\^\{(-?\d+)\})?\$", cell).groups("0")
        place = Decimal(10) ** (Decimal(error).adjusted() - (f"{error:.2e}" < "3.55"))
        for text, exact in (shown, x), (doubt, error):
            assert abs(Decimal(text).scaleb(int(power)) - Decimal(exact)) <= place / 2, cell


def test_keys_stay_exact_and_other_numbers_have_four_digits():
    write("t.csv", "T,E/mean,E/sd,lr,p,n\n2.269185314,-1.41421356,0.0123,1e-5,0.000012345678,-3\n"
                   "0.30000000000000004,2,0.5,0.0003,123456.789,9007199254740993\n")
    assert cells("cat", "t.csv") == [["T", "E ± sd", "lr", "p", "n"],
                                     ["2.269185314", "-1.414 ± 0.012", "1×10⁻⁵", "1.235×10⁻⁵", "-3"],
                                     ["0.3", "2.0 ± 0.5", "0.0003", "123457", "9007199254740993"]]
    assert cells("cat", "t.csv", format="latex")[1] == [
        "$2.269185314$", "$-1.414(12)$", r"$1\times10^{-5}$", r"$1.235\times10^{-5}$", "$-3$"]
    assert cells("cat", "t.csv", "--full")[2] == ["0.30000000000000004", "2", "0.5", "0.0003", "123456.789",
                                                  "9007199254740993"]


def test_other_types_and_failed_numbers():
    np.savez("t.npz", z=[1 - 2j], v=np.float32([[0.1, -0.0]]), ok=[True])
    assert cells("cat", "t.npz") == [["z", r"v\[0\]", r"v\[1\]", "ok"], ["1.000 - 2.000i", "0.1", "0", "true"]]
    assert cells("cat", "t.npz", "--where", "not ok", "--columns", "ok") == [["ok"]]
    write("t.json", '[{"x": "NaN"}, {"x": null}, {"x": 1.5}]')
    assert cells("cat", "t.json", format="latex") == [["x"], [r"$\mathrm{NaN}$"], ["--"], ["$1.5$"]]


def write_odd_texts():
    def quoted(text):
        return '"' + text.replace('"', '""') + '"'

    write("t.csv", "".join(f"{quoted(text)},{i}\n" for i, text in [(quoted("<i>|_n_%"), "[name]"), *enumerate(TEXTS)]))


def test_text_stays_text_in_markdown():
    write_odd_texts()
    datafs("cat", "t.csv", "-o", "t.md")
    page = sh("cmark-gfm --unsafe -e table -e autolink -e strikethrough t.md")
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td"}
    shown = [html.unescape(text) for text in re.findall(r'<t[dh] align="left">(.*)</t[dh]>', page)]
    assert shown == ["[name]", *(text.replace("\n", r"\n").replace("\t\x1b", r"\t\x1b") for text in TEXTS)]
    assert '<th align="right">&lt;i&gt;|_n_%</th>' in page


def test_text_stays_text_in_latex():
    write_odd_texts()
    heading, *rows = cells("cat", "t.csv", format="latex")
    assert heading == ["{[}name]", r"\textless{}i\textgreater{}\textbar{}\_n\_\%"]
    shown = {text: cell for text, (cell, _) in zip(TEXTS, rows, strict=True)}
    assert shown["& % $x$ # ^ ~~s~~ {}"] == (
        r"\& \% \$x\$ \# \textasciicircum{} \textasciitilde{}\textasciitilde{}s\textasciitilde{}\textasciitilde{} \{\}")
    assert shown["\\input{x} \\\\"] == r"\textbackslash{}input\{x\} \textbackslash{}\textbackslash{}"
    assert shown["two\nlines\t\x1b"] == r"two\textbackslash{}nlines\textbackslash{}t\textbackslash{}x1b"
    assert shown["a--b---c ,,"] == "a-{}-b-{}-{}-c ,{},"
    assert shown["*"] == "{*}"
    assert shown["γ/ν ≈ 7/4"] == r"$\gamma$/$\nu$ $\approx$ 7/4"


def test_files_of_these_kinds_stay_plain_files():
    write("t.csv", "x\n1\n")
    datafs("cat", "t.csv", "-o", "t.tex")
    assert read("t.tex") == datafs("cat", "t.csv", "--format", "latex")
    assert "exists" in refused("cat", "t.csv", "-o", "t.tex")
    datafs("cp", "t.tex", "run.zip/notes.tex")
    assert datafs("cat", "run.zip/notes.tex") == read("t.tex")
    assert "needs --format" in refused("cat", "t.csv", "--notation", "parentheses", status=2)
    assert "neither Markdown" in refused("tail", "-f", "t.csv", "--format", "latex", status=2)


@pytest.mark.unsanitized
def test_python_writes_the_same():
    write("t.csv", "T,E\n2.269,1\n2.269,2\n3,5\n")
    table = package.stats("t.csv", by="T", stat="mean,sem")
    words = "stats", "t.csv", "--by", "T", "--stat", "mean,sem", "--format"
    assert table.to_markdown() == datafs(*words, "markdown")
    assert table.to_latex(notation="plus-minus") == datafs(*words, "latex", "--notation", "plus-minus")
    assert table.to_latex(full=True) == datafs(*words, "latex", "--full")


def test_an_exact_value_keeps_its_digits_and_a_correlation_with_time_is_no_key():
    write("t.csv", "x,x/err\n12345.678,0\n")
    assert cells("cat", "t.csv") == [["x"], ["12345.678 ± 0"]]
    write("u.csv", "time,y\n1,1\n2,3\n4,4\n")
    assert cells("corr", "u.csv")[2][:2] == ["y", "0.9286"]
    datafs("cat", "t.csv", "--format", "latex", "-o", "t.tex")
    assert "no other --format" in refused("cat", "t.csv", "--format", "latex", "-o", "t.md", status=2)
