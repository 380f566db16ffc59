import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support import Site  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ["SOURCEGATE_TIMEZONE"] = "UTC"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. The tests that need it are skipped without it."""
    folder = os.environ.get("SOURCEGATE_TEST_DATA")
    if not folder:
        pytest.skip("SOURCEGATE_TEST_DATA is not set")
    return Path(folder).resolve()
