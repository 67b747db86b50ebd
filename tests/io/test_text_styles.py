"""Random tables, written as programs, people and spreadsheets write them."""
import csv
import io
import json
import os
import random
import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import pytest
from harness import attempt, write

Table = dict[str, list[Any]]
Style = Callable[[random.Random], tuple[str, Table]]
SEEDS = range(250 if "DATAFS_SLOW" in os.environ else 25)
NAMES = ["energy", "loss", "x", "y2", "Temp", "val_acc", "mass", "dE", "rho", "größe"]
WORDS = ["adam", "sgd", "Zoë", "run_3", "b7", "min", "K", "left"]
PHRASES = ["Model 70", "a, b", 'the "best" one', "New York", "x; y", "2026-03-01 10:00:00", "P0"]


def numbers(dice: random.Random, rows: int) -> list[Any]:
    size = 10 ** dice.randint(0, 3)
    if dice.random() < 0.3:
        return [dice.randint(-size, size) for _ in range(rows)]
    return [round(dice.uniform(-size, size), 2) or 0.5 for _ in range(rows)]


def table_of(dice: random.Random, texts: list[str], gaps: bool = False) -> Table:
    rows = dice.choice([2, 3, 5, 20, 300])
    names = dice.sample(NAMES, dice.randint(2, 5))
    table = {name: numbers(dice, rows) for name in names}
    if texts and dice.random() < 0.6:
        table[dice.choice(names)] = [dice.choice(texts) for _ in range(rows)]
    if gaps and rows > 3:
        table[names[-1]][dice.randrange(rows)] = None
    return table


def cells(table: Table, show: Callable[[Any], str] = str) -> list[list[str]]:
    return [[show(value) for value in row] for row in zip(*table.values())]


def aligned(rows: list[list[str]], pad: Callable[[str, int], str], gap: str = "  ") -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "".join(gap.join(map(pad, row, widths)) + "\n" for row in rows)


def spreadsheet(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, WORDS + PHRASES, gaps=True)
    separator, mark = dice.choice([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")])
    has_numbers_last = not any(isinstance(value, str) for value in list(table.values())[-1])
    gap = dice.choice(["", "#N/A", "#DIV/0!", "#VALUE!"]) if has_numbers_last else ""
    rows = cells(table, lambda x: gap if x is None else x if isinstance(x, str) else str(x).replace(".", mark))
    rows.insert(0, list(table))
    blank = [""] * len(table)
    if dice.random() < 0.3:
        rows.insert(dice.randint(2, len(rows)), blank)
    if dice.random() < 0.3:
        rows[:0] = [["Results of 3 runs", *blank[1:]], blank]
    if dice.random() < 0.2:
        rows = [[*row, ""] for row in rows]
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue(), table


def by_hand(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, WORDS)
    text = aligned([list(table), *cells(table)], dice.choice([str.ljust, str.rjust]),
                   dice.choice([" ", "   ", "\t", "\u00a0 "]))
    return dice.choice(["", "# taken on day 2\n", "\n"]) + text, table


def commented(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, [])
    header = dice.choice(["# ", "#", "#\u00a0"]) + dice.choice([" ", ", ", ",", "\t", "\u00a0"]).join(table)
    note = dice.choice(["", "", "   EFermi =  5.500 eV", "  # of run 3"])
    separator = dice.choice([" ", "   ", "\t", ",", ", "])
    body = "".join(separator.join(row) + "\n" for row in cells(table))
    return dice.choice(["", "# N = 5\n"]) + header + note + "\n" + body, table


def fortran(dice: random.Random) -> tuple[str, Table]:
    """Numbers from -999 on fill F10.5, and smaller ones overflow it."""
    table = table_of(dice, [])
    rows = len(next(iter(table.values())))
    sizes = dice.choice([[1, 1, 1, -100], [-100], [1, -100, -100], [1] * 8 + [1000, -1000]])
    for name in table:
        table[name] = [round(dice.uniform(1, 9) * dice.choice(sizes if row else sizes[:1]), 5) for row in range(rows)]
        table[name] = [x if x > -1000 else None for x in table[name]]
    table = {"step": list(range(rows)), **table}
    body = cells(table, lambda x: "*" * 10 if x is None else f"{x:4d}" if isinstance(x, int) else f"{x:10.5f}")
    return dice.choice(["# ", ""]) + " ".join(table) + "\n" + "".join("".join(row) + "\n" for row in body), table


def from_r(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, WORDS)
    separator = dice.choice(" \t,")
    labels = list(range(1, len(cells(table)) + 1))
    rows = [list(table), *cells({"": labels, **table})]
    return "".join(separator.join(row) + "\n" for row in rows), {"column1": labels, **table}


def printed_by_pandas(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, WORDS, gaps=True)
    frame = pd.DataFrame(table).fillna(float("nan"))
    return frame.to_string() + "\n", {"column1": list(frame.index), **table}


def monitor(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, [])
    units = [dice.choice(["%", "W", "MiB", "MHz"]) for _ in table]
    rows = [[f"{cell} {unit}" for cell, unit in zip(row, units)] for row in cells(table)]
    clock = [f"2026/03/01 10:{i // 60:02}:{i % 60:02}.250" for i in range(len(rows))]
    lines = [["clock", *table], *([time, *row] for time, row in zip(clock, rows))]
    return "".join(", ".join(line) + "\n" for line in lines), {"clock": clock, **table}


def with_units_row(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, [])
    units = [dice.choice(["s", "K", "kJ/mol", "[m]", "1/s"]) for _ in table]
    separator = dice.choice(" \t,;")
    return "".join(separator.join(row) + "\n" for row in [list(table), ["ms", *units[1:]], *cells(table)]), table


def vectors(dice: random.Random) -> tuple[str, Table]:
    rows = dice.choice([1, 2, 50])
    parts = {f"com[{i}]": numbers(dice, rows) for i in range(dice.randint(2, 4))}
    left, between, right = dice.choice([("( ", " , ", " )"), ("(", ",", ")"), ("(", ", ", ")"), ("(", " ", ")")])
    body = "".join(f"{step}  {left}{between.join(row)}{right}\n" for step, row in enumerate(cells(parts)))
    return "# step  com\n" + body, {"step": list(range(rows)), **parts}


def without_names(dice: random.Random) -> tuple[str, Table]:
    table = table_of(dice, [])
    separator, mark = dice.choice([(" ", "."), (" ", ","), (",", "."), (";", ","), ("\t", ","), (", ", ".")])
    rows = cells(table, lambda x: f"{x:.2f}".replace(".", mark))
    text = "".join(separator.join(row) + "\n" for row in rows)
    return text, {f"column{i + 1}": column for i, column in enumerate(table.values())}


STYLES = [spreadsheet, by_hand, commented, fortran, from_r, printed_by_pandas, monitor, with_units_row, vectors,
          without_names]


def saved(dice: random.Random, text: str) -> bytes:
    text = text.rstrip("\n") if dice.random() < 0.3 else text
    return text.replace("\n", dice.choice(["\n", "\r\n", "\r"])).encode(dice.choice(["utf-8", "utf-8-sig", "utf-16"]))


def read(*options: str) -> tuple[Table | None, str]:
    """The table, unless it is refused, and the messages."""
    result = attempt("cat", "t.csv", "--format", "json", *options)
    assert result.returncode in (0, 1), result.stderr
    rows = json.loads(result.stdout) if result.returncode == 0 else None
    return rows and {name: [row[name] for row in rows] for name in rows[0]}, result.stderr.decode()


@pytest.mark.parametrize("style", STYLES)
def test_an_ordinary_table_reads_back_exactly(style: Style) -> None:
    for seed in SEEDS:
        dice = random.Random(seed)
        text, table = style(dice)
        write("t.csv", saved(dice, text))
        found, said = read()
        assert found == table and list(found) == list(table), f"seed {seed}: {said}{text[:400]}"
        assert not re.sub(".*is read as missing.*\n", "", said), f"seed {seed}: {said}{text[:400]}"


@pytest.mark.parametrize("style", [spreadsheet, by_hand, commented, monitor])
def test_another_code_page_is_refused_and_never_gives_wrong_letters(style: Style) -> None:
    for seed in SEEDS[:8]:
        text, table = style(random.Random(seed))
        write("t.csv", text.encode("cp1250"))
        found, said = read()
        assert found == table if text.isascii() else found is None and "--encoding windows-1252" in said
        assert read("--encoding", "cp1250")[0] == table


@pytest.mark.parametrize("separator", [",", ";", "\t", "left", "right"])
def test_a_row_that_lacks_a_cell_is_read_rightly_or_refused_with_advice_that_holds(separator: str) -> None:
    for seed in SEEDS:
        dice = random.Random(seed)
        table = {name: numbers(dice, 9) for name in dice.sample(NAMES, 4)}
        is_aligned = separator in ("left", "right")
        table[list(table)[dice.randint(1, 3) if is_aligned else 3]][dice.randrange(8)] = None
        rows = [list(table), *cells(table, lambda x: "" if x is None else str(x))]
        if is_aligned:
            text = aligned(rows, str.ljust if separator == "left" else str.rjust)
        else:
            text = "".join(separator.join(row).rstrip(separator) + "\n" for row in rows)
        write("t.csv", text)
        found, said = read()
        assert found in (table, None), f"seed {seed}: {said}{text}"
        offers = re.findall(r"--ragged|--(?:skip|separator|decimal) \S+", said)
        assert found or offers or is_aligned, f"seed {seed}: {said}{text}"
        for offer in offers:
            assert read(*offer.split())[0] == table, f"seed {seed}: {said}{text}"
