"""The first screen of a folder of runs: which rows it ranks, what it says, and what is in sight."""
import json

import numpy as np
import pytest
from harness import python_package, write
from page import chromium, page  # noqa: F401


def write_run(name, text, **config):
    write(f"top/{name}/metrics.csv", text)
    write(f"top/{name}/config.json", json.dumps(config))


def write_long(held_out):
    """The rate 2 is better in training, and the rate 1 on the other rows."""
    for lr, train, other in (1, 3, 4), (2, 1, 8):
        for seed in 0, 1:
            rows = "".join(f"{epoch},train,{train + seed}\n{epoch},{held_out},{other + seed}\n" for epoch in range(3))
            write_run(f"{lr}_{seed}", "epoch,split,loss\n" + rows, lr=lr, seed=seed)


def test_a_long_table_opens_with_its_validation_rows(page, browse):
    write_long("val")
    page.open(browse("top"))
    assert page.texts(".ranking .best td")[:2] == ["1", "4.50 ± 0.50"]
    assert page.find("[aria-label='Rows by split']").get_attribute("value") == 'split == "val"'
    assert page.download()["mean"].tolist() == [4.5] * 3 + [8.5] * 3
    assert page.texts(".runs td[data-name='last loss']") == ["4", "5", "8", "9"]
    page.choose("Rows by split", 'split == "train"')
    assert page.texts(".ranking .best td")[:2] == ["2", "1.50 ± 0.50"]
    assert page.download()["mean"].tolist() == [3.5] * 3 + [1.5] * 3


def test_labels_of_unknown_meaning_wait_for_a_choice(page, browse):
    write_long("other")
    page.open(browse("top"))
    assert page.texts(".ranking td, .picture svg, #downloads a[href]") == []
    assert "differ in 'split'" in page.texts("#unranked")[0] and "--" not in page.texts("#unranked")[0]
    page.choose("Rows by split", 'split == "other"')
    assert page.texts(".ranking .best td")[0] == "1" and page.download()["mean"].tolist() == [4.5] * 3 + [8.5] * 3


def test_a_tie_has_no_best_and_p_names_its_correction(page, browse):
    for lr, loss in (1, 1), (2, 1), (3, 5):
        for seed in 0, 1:
            write_run(f"{lr}_{seed}", f"step,loss\n0,9\n1,{loss + seed}\n", lr=lr, seed=seed)
    page.open(browse("top"))
    assert page.texts(".ranking .best td:nth-child(4)") == ["tied", "tied"] and "p (Holm)" in page.texts(".ranking th")
    page.click("summary", "Notes")
    assert "The intervals have none" in page.find("details[open] .hint:last-child").text


def test_a_nan_in_every_run_is_named_with_the_way_on(page, browse):
    for lr in 1, 2:
        write(f"top/{lr}/metrics.jsonl", f'{{"step": 0, "loss": NaN}}\n{{"step": 1, "loss": {lr}}}\n')
        write(f"top/{lr}/config.json", json.dumps({"lr": lr}))
    page.open(browse("top"))
    page.choose("Value of a run", "least")
    assert page.texts("#unranked")[0].endswith('"Rows where": not isnan(loss)')
    page.enter("Rows where", "not isnan(loss)")
    assert page.texts(".ranking :is(th, td):nth-child(2)") == ["least loss", "1", "2"]


def test_the_printed_address_finds_its_tab_again(page, browse):
    write_long("val")
    address = browse("top")
    for _ in range(3):
        page.driver.get(address)
        page.settle()
    assert page.texts("[role=tab]") == ["/"]


@pytest.fixture
def sweep():
    """Six groups, with a run that has diverged and one that has failed."""
    package, rng = python_package(), np.random.default_rng(1)
    for number in range(18):
        params = {"optimizer": ["adam", "sgd"][number % 2], "lr": 10.0 ** -(2 + number % 3), "seed": number // 6}
        try:
            with package.Run(f"top/run{number}.zip", params=params) as run:
                for step in range(5):
                    loss = np.nan if (number, step) == (1, 4) else number % 6 + rng.random() / 50
                    run.log({"train_loss": loss / 2, "val_loss": loss, "val_acc": rng.random()}, step=step)
                if number == 2:
                    raise MemoryError("out of memory")
        except MemoryError:
            pass


def is_in_sight(page, selector):
    """Whether it is what lies on top at two of its corners."""
    return page.run("""const box = arguments[0].getBoundingClientRect();
        return [[box.left + 2, box.top + 2], [box.right - 2, box.bottom - 2]].every(
            (corner) => arguments[0].contains(document.elementFromPoint(...corner)))""", page.find(selector))


def set_viewport(page, width, height):
    more = page.run("return [outerWidth - innerWidth, outerHeight - innerHeight]")
    page.driver.set_window_size(width + more[0], height + more[1])


def test_the_ranking_and_its_curves_are_on_the_first_screen(page, browse, sweep):
    set_viewport(page, 1280, 800)
    page.open(browse("top"))
    assert len(page.texts(".ranking tbody tr")) == 6 and is_in_sight(page, ".ranking tr:last-child td")
    assert is_in_sight(page, ".picture svg") and page.find(".frame").size["height"] >= 150
    assert "val_loss" in page.texts("svg text")
    page.click("summary", "Group by")
    assert is_in_sight(page, "details input[value=seed]")
    page.choose("x", "lr")
    assert any('unless you tick "Unfinished runs too"' in text for text in page.texts(".warnings span"))


def test_a_narrow_window_shows_p_and_the_unfinished(page, browse, sweep):
    set_viewport(page, 800, 800)
    page.open(browse("top"))
    for name in "last val_loss/p", "unfinished":
        assert is_in_sight(page, f".ranking th[data-name='{name}']")
