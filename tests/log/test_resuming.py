"""What a log says when it goes on without a stat that it had."""
import pytest
from harness import scene


def test_rows_that_get_no_aggregates_are_named_once():
    said = scene("ends_an_epoch_after_resuming", "undeclared").stderr
    assert said.count("lacks the aggregates of 'late'") == 1 and "epoch 0" in said and "resume_stats" in said


@pytest.mark.parametrize("how", ["declared", "resume_stats", "unset"])
def test_nothing_is_said_if_nothing_is_lacking(how):
    done = scene("ends_an_epoch_after_resuming", how)
    assert (done.returncode, done.stderr) == (0, "")
