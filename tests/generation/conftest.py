import pytest

from tests.servers.llm import LlmStandIn


@pytest.fixture(scope="module")
def standing_in():
    """Every store that the module opens names it."""
    with LlmStandIn() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in {"URL": server.url, "MODEL": "small", "API_KEY": "sk-secret"}.items():
            patch.setenv(f"SOURCEGATE_LLM_{name}", value)
        yield server


@pytest.fixture
def llm(standing_in):
    standing_in.reset()
    return standing_in
