import pytest

from harness import Lab


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.fixture(params=["embedded", "redis"])
def store(request, lab):
    """Runs a test on each store. Pass it on as `lab.gate(..., **store)`."""
    return {"store": lab.redis()} if request.param == "redis" else {}
