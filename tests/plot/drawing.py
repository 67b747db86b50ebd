"""What the tests of plots share."""
import json
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
from harness import datafs, write

SVG = "{http://www.w3.org/2000/svg}"
FAILED = np.array(0x7ff8000020000000, np.uint64).view(np.float64).item()


def drawn(*words, **options):
    datafs("plot", *words, "-o", "drawn.csv", **options)
    return pd.read_csv("drawn.csv", float_precision="round_trip")


def figure(*words):
    """Its texts, and how many panels it has."""
    datafs("plot", *words, "-o", "out.svg")
    root = ET.parse("out.svg").getroot()
    return [element.text for element in root.iter(f"{SVG}text")], len(root.findall(f"{SVG}rect[@class='frame']"))


def notes(*words, **options):
    """What its panels say, as one text."""
    datafs("plot", *words, "-o", "out.svg", **options)
    return " ".join(element.text for element in ET.parse("out.svg").findall(f"{SVG}text[@class='faint']"))


def save_log(path, levels, rounds, **params):
    """The inner level of a `Log` of two, with a list of `y` for each value of the outer counter."""
    outer, inner = levels
    columns = {outer: [i for i, ys in enumerate(rounds) for _ in ys],
               inner: [i for ys in rounds for i in range(len(ys))], "y": np.concatenate(rounds)}
    with write(path, "").open("wb") as file:
        np.savez(file, **{f"log/{inner}/{name}": values for name, values in columns.items()},
                 **{f"params/{name}": value for name, value in params.items()})
    datafs("meta", f"{path}/log", "log=" + json.dumps({"levels": levels}))
