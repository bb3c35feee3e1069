import pytest

from cemap.mapping.engine import compiler


@pytest.fixture(params=["fused", "stacked"])
def each_pass(request, monkeypatch):
    """Runs a test with the compiled kernels, and with torch's, which a GPU uses too."""
    if request.param == "stacked":
        monkeypatch.setattr(compiler, "library", lambda real: None)
    elif compiler.library("double") is None:
        pytest.skip("needs a C compiler")
