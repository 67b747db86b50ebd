"""Which tests may be left out. With DATAFS_NO_SKIPS=1, any other that skips fails."""
import os

import pytest
from harness import option

IS_SANITIZED = option("DATAFS_SANITIZE") != ""


def pytest_collection_modifyitems(items):
    if IS_SANITIZED:
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and "DATAFS_SLOW" not in os.environ:
        pytest.skip("slow; set DATAFS_SLOW=1")


def refuse_skip(report):
    if report.skipped and "DATAFS_NO_SKIPS" in os.environ:
        report.outcome = "failed"
        report.longrepr = f"DATAFS_NO_SKIPS is set. {report.longrepr[2]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    outcome = yield
    if not item.get_closest_marker("slow") and not item.get_closest_marker("gpu"):
        refuse_skip(outcome.get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    outcome = yield
    refuse_skip(outcome.get_result())


def pytest_sessionfinish(session, exitstatus):
    if IS_SANITIZED and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK
