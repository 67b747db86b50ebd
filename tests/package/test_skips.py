"""The rule for skipped tests."""
import subprocess
import sys

import pytest
from harness import SOURCE, write


@pytest.mark.parametrize("test, fails", [
    ("def test_it(): pytest.skip('no')", True),
    ("@pytest.mark.skipif(True, reason='no')\ndef test_it(): pass", True),
    ("pytest.importorskip('no_such_module')", True),
    ("@pytest.mark.slow\ndef test_it(): pytest.skip('no')", False),
    ("@pytest.mark.gpu\ndef test_it(): pytest.skip('no')", False),
])
def test_only_slow_tests_and_those_for_a_gpu_may_skip_in_ci(monkeypatch, test, fails):
    monkeypatch.setenv("DATAFS_NO_SKIPS", "1")
    monkeypatch.setenv("PYTHONPATH", str(SOURCE / "tests/support"))
    write("test_it.py", f"import pytest\n{test}\n")
    result = subprocess.run([sys.executable, "-B", "-m", "pytest", "-p", "skips"], capture_output=True, text=True)
    assert (result.returncode != 0, "DATAFS_NO_SKIPS is set" in result.stdout) == (fails, fails)
