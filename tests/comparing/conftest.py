import pytest

from skinlab.reports import comparison


@pytest.fixture(autouse=True)
def no_figures(request, monkeypatch):
    """Drawing is most of a small comparison's time, so only tests marked `figures` draw."""
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr(comparison.Section, "figures", lambda self: {})


@pytest.fixture
def compare(skinlab):
    def run(*arguments):
        outcome = skinlab("compare", *arguments)
        assert outcome.code == 0, outcome.err
        return outcome.out

    return run
