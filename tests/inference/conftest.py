import shutil
from functools import cache

import pytest

from tests.helpers import train_tiny

MEMBERS = "fusion.members=[test_resnet,test_efficientnet]"
FUSIONS = {
    "image_only": [],
    "metadata_concat": ["fusion=metadata_concat", "preprocessing=shades_of_gray"],
    "metablock": ["fusion=metablock", "metadata=paper2"],
    "metadata_only": ["fusion=metadata_only"],
    "hybrid": ["fusion=hybrid", MEMBERS, "fusion.branch_width=8"],
    "ensemble": ["fusion=ensemble", MEMBERS, "fusion.method=weighted", "fusion.weights=[1,3]"],
    "vote": ["fusion=ensemble", MEMBERS, "fusion.method=vote"],
}
QUICK = "image_only", "metadata_concat"


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The tiny run of a fusion, trained once on the demo data."""
    folder = tmp_path_factory.mktemp("trained")
    return cache(lambda fusion: train_tiny(folder, *FUSIONS[fusion]))


@pytest.fixture(params=[name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in FUSIONS])
def each_run(request, trained):
    return trained(request.param)


@pytest.fixture
def plain(trained):
    return trained("image_only")


@pytest.fixture
def with_metadata(trained):
    return trained("metadata_concat")


@pytest.fixture
def copied(tmp_path):
    """A run's copy that a test may damage."""
    return lambda run: shutil.copytree(run.folder, tmp_path / "moved run")
