import shutil
from pathlib import Path

import pytest
from manifests import CHART, SIDECAR, helm, values


@pytest.fixture(scope="session")
def parent(tmp_path_factory):
    """Renders the chart in parent/, with changes to oncegate's values."""
    chart = tmp_path_factory.mktemp("charts") / "parent"
    shutil.copytree(Path(__file__).parent / "parent", chart)
    shutil.copytree(CHART, chart / "charts" / "oncegate")
    return lambda *changes: helm({"oncegate": values(SIDECAR, *changes)}, chart)
