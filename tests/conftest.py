import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from evenfold.cli import run

settings.register_profile(
    "seeded",
    derandomize="EXAMPLES" not in os.environ,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

REAL = Path(os.environ.get("EVENFOLD_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real():
    """The folder of public data sets, which are not part of the project."""
    if not REAL.is_dir():
        pytest.skip("the public data sets are not here; set EVENFOLD_DATA")
    return REAL


@pytest.fixture
def cli(capsys):
    """Run a command line and require its exit status."""

    def call(*arguments, status=0):
        found, (stdout, stderr) = run(list(map(str, arguments))), capsys.readouterr()
        assert found == status, stdout + stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    return call
