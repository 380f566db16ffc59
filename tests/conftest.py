import os
import warnings
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from sourcegate.gateway.running.models import Models
from sourcegate.settings import DEFAULT_MODEL

pytest.register_assert_rewrite("tests.support", "tests.console.browsing")

from tests import services  # noqa: E402
from tests.servers.qdrant import QdrantStandIn  # noqa: E402
from tests.support import Site  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ["SOURCEGATE_TIMEZONE"] = "UTC"


@pytest.fixture(scope="session", autouse=True)
def one_encoder():
    """Each command would load the model anew, as it must in a process of its own. Here they share a process."""
    load, loaded = Models._load_encoder, {}

    def shared(models, model):
        if model != DEFAULT_MODEL:
            return load(models, model)
        if (folder := models._settings.cache) not in loaded:
            loaded[folder] = load(models, model)
        return loaded[folder]

    with patch.object(Models, "_load_encoder", shared):
        yield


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


@pytest.fixture(scope="session")
def postgres():
    if not services.postgres_programs():
        assert not os.environ.get("CI"), "CI must install PostgreSQL"
        pytest.skip("PostgreSQL's programs are not installed")
    with services.postgres() as server:
        yield server


@pytest.fixture
def qdrant():
    warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
    standing_in = QdrantStandIn(api_key="qdrant-secret")
    standing_in.start()
    yield standing_in
    standing_in.close()


@pytest.fixture
def scale_out(postgres, qdrant, monkeypatch):
    """Call it, and every store after that is in a new PostgreSQL database and on the Qdrant stand-in."""

    def apply():
        monkeypatch.setenv("SOURCEGATE_DATABASE_URL", postgres.new_database())
        monkeypatch.setenv("SOURCEGATE_QDRANT_URL", qdrant.url)
        monkeypatch.setenv("SOURCEGATE_QDRANT_API_KEY", qdrant.api_key)

    return apply


@pytest.fixture(params=["embedded", "scaled"])
def either_site(request, tmp_path):
    if request.param == "scaled":
        request.getfixturevalue("scale_out")()
    return Site(tmp_path)


def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker is left alone with them at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_public_data.py", "test_machine.py", "test_scale_out.py"))
