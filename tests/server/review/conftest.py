import shutil

import pytest
from server.review.marked_class import Server, make_course
from server.review.written_class import make_written_course


@pytest.fixture(scope="session")
def graded_once(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture
def course(graded_once, tmp_path):
    """A graded class in which ada has 10 of 10, and bob and cyd have 4 by the same mistake."""
    return shutil.copytree(graded_once, tmp_path / "course")


@pytest.fixture
def serve(course):
    started = []

    def start(*options):
        started.append(Server(course, *options))
        return started[-1]

    yield start
    for server in started:
        if server.process.returncode is None:
            server.kill()


@pytest.fixture(scope="session")
def written_once(tmp_path_factory):
    return make_written_course(tmp_path_factory.mktemp("written"))
