"""A command's stages share one fork server, but only where it would confine workers alike."""

import os
import sys
from contextlib import closing

import pytest

if sys.platform != "linux":
    pytest.skip("only the Linux back end has a fork server", allow_module_level=True)

import psutil

from grader.execution.sandbox import linux, prestart
from grader.execution.sandbox.launch import Resources
from grader.execution.worker.scratch import DiskRoom


@pytest.fixture
def in_command(monkeypatch):
    monkeypatch.setattr(prestart, "_command_pid", os.getpid())
    yield
    linux._spare.close()


def server_of_a_stage(confined=False, hash_seed=0, libraries=()):
    resources = Resources(64 << 20, DiskRoom(1 << 20, 10), 1 << 20, libraries)
    with (
        closing(linux.start(confined, (), hash_seed)) as backend,
        closing(backend.spawn(resources)) as worker,
    ):
        return psutil.Process(worker._pid).parent()


def test_the_next_stage_of_a_command_gets_the_same_server(in_command):
    assert server_of_a_stage() == server_of_a_stage()


@pytest.mark.parametrize("other", [{"confined": True}, {"hash_seed": 1}, {"libraries": ("csv",)}])
def test_a_stage_with_other_settings_gets_another_server(in_command, other):
    if other.get("confined") and linux.obstacle():
        pytest.skip(linux.obstacle())
    first = server_of_a_stage()
    assert server_of_a_stage(**other) != first
    assert not first.is_running()


def test_outside_a_command_a_closed_back_end_leaves_no_server():
    assert not server_of_a_stage().is_running()
