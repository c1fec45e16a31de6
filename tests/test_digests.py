import shutil
from pathlib import Path

import pytest

from grader.storage import digests

PACKAGE = Path(digests.__file__).parents[1]


@pytest.fixture
def version_of_a_copy(tmp_path, monkeypatch):
    shutil.copytree(PACKAGE, tmp_path / "grader", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(digests, "__file__", str(tmp_path / "grader/storage/digests.py"))
    return digests.grader_version.__wrapped__


def test_a_change_in_any_folder_of_the_package_changes_the_version(tmp_path, version_of_a_copy):
    folders = [path.parent for path in (tmp_path / "grader").glob("*/__init__.py")]
    versions = [version_of_a_copy()]
    for folder in [*folders, tmp_path / "grader" / "added_next_term"]:
        folder.mkdir(exist_ok=True)
        (folder / "added.py").write_text("x = 1\n")
        versions.append(version_of_a_copy())
    assert len(set(versions)) == len(folders) + 2


def test_a_wheel_and_a_checkout_have_one_version(tmp_path, version_of_a_copy):
    in_checkout = version_of_a_copy()
    (tmp_path / "grader" / "_course").mkdir()
    (tmp_path / "grader" / "_course" / "sample.py").write_text("x = 1\n")
    assert version_of_a_copy() == in_checkout
