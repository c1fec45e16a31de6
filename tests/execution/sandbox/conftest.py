import contextlib
import os
import sys

import pytest

from grader.execution.sandbox import backends


@pytest.fixture(scope="session")
def confinement():
    if obstacle := backends.obstacle():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(obstacle)


@pytest.fixture(scope="module")
def confined(confinement):
    with contextlib.closing(backends.start("sandbox")) as backend:
        yield backend


@pytest.fixture(params=["linux", pytest.param("portable", marks=pytest.mark.slow)])
def backend_name(request, monkeypatch):
    if request.param == "linux" and sys.platform != "linux":
        pytest.skip("needs Linux")
    monkeypatch.setenv("GRADER_BACKEND", request.param)
    return request.param


@pytest.fixture
def backend(backend_name):
    with contextlib.closing(backends.start(backends.strongest())) as started:
        yield started
