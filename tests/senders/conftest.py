import hashlib

import pytest
from models.sender import Event
from recorder import Site

from harness import Lab


@pytest.fixture(scope="module")
def shared_site(request, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("site")) as lab:
        yield Site.start(lab, request.module.SOURCES)


@pytest.fixture
def site(shared_site):
    """One proxy for all of a module's `SOURCES`, and an app that has received nothing yet."""
    shared_site.received.clear()
    shared_site.refusals.clear()
    return shared_site


@pytest.fixture
def event(request):
    """An event that no other test sends."""
    return Event(hashlib.sha256(request.node.nodeid.encode()).hexdigest()[:20])
