"""The public data set's small files of each kind, with their answers."""
import pytest
from harness import DATA, frame, needs_data

pytestmark = needs_data


@pytest.mark.parametrize("name, column, count, mean", [
    ("state.json", "Value", 3, 0.5667),
    ("metrics.jsonl", "loss", 3, 0.5),
    ("lammps_two_runs.log", "Temp", 4, 1.25),
    ("lammps_warning.dat", "Temp", 3, 302),
    ("ave_time_vector.dat", "c_msd", 4, 0.8),
    ("header_changes.dat", "temp", 4, 303),
    ("header_changes.dat", "press", 4, 2.5),
    ("two_sets.xvg", "A", 2, 1.5),
    ("two_sets.xvg", "B", 2, 15),
    ("mesa_history.data", "star_age", 2, 150),
    ("netlogo_table.csv", "count sheep", 2, 60),
    ("inline_comment.dat", "y", 3, 35),
    ("foam_vectors.dat", "total_z", 2, 4),
    ("units_row.csv", "temp", 2, 301),
    ("none_values.csv", "val", 2, 0.4),
    ("fortran_exponent.dat", "c", 3, 8.3767e-100),
])
def test_a_mean(name, column, count, mean):
    found = frame("stats", DATA / "cases" / name, "--columns", column, warns="skipped" if "warning" in name else None)
    assert (found["count"][0], found["mean"][0]) == (count, pytest.approx(mean, rel=1e-4, abs=0))


@pytest.mark.parametrize("name, names, rows", [
    ("gnuplot_labels.dat", ["t", "y", "block"], 4),
    ("plumed_set4.dat", ["time", "phi", "psi", "bias"], 2),
    ("spaced_names.dat", ["P (bar)", "T (K)", "n (cm-3)"], 2),
    ("fluent.out", ["Time Step", "drag", "flow-time"], 3),
])
def test_the_names(name, names, rows):
    found = frame("cat", DATA / "cases" / name)
    assert (list(found), len(found)) == (names, rows)
