"""What a log says when threads share its open row."""
from harness import scene


def test_threads_that_collide_are_warned_once():
    assert scene("shares_a_row", "at_once").stderr.count("two threads have set 'x' in one row") == 1
    assert scene("shares_a_row", "in_turn").stderr == ""
