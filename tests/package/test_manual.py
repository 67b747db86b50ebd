"""The manual's commands, run as they stand."""
import os
import re

import numpy as np
import pytest
from harness import SOURCE, datafs, sh, snippets, write
from manual import run_page

PAGES = ["README.md", "CHANGELOG.md", *(f"docs/{page.name}" for page in sorted((SOURCE / "docs").glob("*.md")))]


@pytest.mark.parametrize("name", ["shell", "roles", "errors", "papers", "plots", "text", "dialects"])
def test_the_commands_print_what_the_page_shows(name):
    run_page(f"docs/{name}.md")


def test_the_plots_are_drawn():
    write("trials.csv", "sse,rt\n1.5,3\n2.5,5\n0.5,1\n")
    write("epoch.csv", "epoch,sse/mean,sse/sem\n0,2.5,0.5\n1,1.5,0.25\n")
    write("orbit.csv", "x,y\n1,0\n0,1\n-1,0\n")
    np.savez("step.npz", **{"weights/counts": [[1, 2]], "weights/edges": [[0, 1, 2]]})
    datafs("cp", "step.npz", "run.zip/log/step")
    datafs("cp", "epoch.csv", "run.zip/log/train/epoch")
    datafs("cp", "trials.csv", "run.zip/log/train/trial")
    sh("for folder in runs fast slow; do mkdir $folder; cp run.zip $folder/1.zip; cp run.zip $folder/2.zip; done")
    scripts = [script for script in snippets("docs/plots.md", "sh") if "Onsager" not in script]  # tested elsewhere
    assert "sse" in "".join(map(sh, scripts))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\w\]\(([^) ]+)\)", (SOURCE / page).read_text()):
        name, _, anchor = link.partition("#")
        target = (SOURCE / page).parent / (name or os.path.basename(page))
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
