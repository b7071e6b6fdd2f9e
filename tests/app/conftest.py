import uuid

import pytest

from tests.app.uploads import tendon
from tests.servers import MODES, Installation, can_deploy

SETTINGS = {"cors_origins": "https://viewer.example", "lease_seconds": 6}


@pytest.fixture(scope="session", params=MODES)
def service(request, tmp_path_factory, missing):
    """A running service with one worker. Tests share it, so each uses names of its own."""
    if request.param == "deployed" and not can_deploy():
        missing("Install Postgres and Redis.")
    folder = tmp_path_factory.mktemp(request.param)
    with Installation(request.param, folder, **SETTINGS) as running:
        yield running


@pytest.fixture
def http(service):
    return service.http


@pytest.fixture
def name():
    """A text that no other test uses."""
    return uuid.uuid4().hex


@pytest.fixture
def analysed(http):
    """Call with `tendon`'s arguments, for a job that has succeeded."""

    def analyse(seed=0, **fields):
        job = http.post("/v1/jobs?wait=30", files=tendon(seed, **fields)).json()
        assert job["status"] == "succeeded", job
        return job

    return analyse


@pytest.fixture
def stored_files(service):
    """Call for the hashes now in the file store."""
    return lambda: {path.name for path in (service.folder / "data/files").glob("*/*/*")}
