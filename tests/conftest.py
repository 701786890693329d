"""Fixtures for the whole suite, and the rule that a skip fails in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("LSSL_EDGE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_home_folders(tmp_path_factory):
    """Tokens and outboxes stay out of the developer's home, and no network comes from there."""
    os.environ["LSSL_EDGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the evaluation data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run `lssl-edge ARGS` in a new process and check its exit status."""

    def run(*args, status=0, **options):
        command = [sys.executable, "-m", "lssl_edge", *map(str, args)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """One browser for all tests, since starting it costs more than most of them."""
    from tests.chromium import launch

    with launch(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser
