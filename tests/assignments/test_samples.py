from contextlib import closing

import pytest

from grader.bank.verify.verification import Verification


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sudoku", "sudoku_tools", "basics"])
def test_every_sample_earns_its_recorded_marks(shipped, name):
    compiled = shipped(name)
    with closing(Verification(compiled)) as bank:
        found = bank.samples()
    assert found.problems == ()
    assert not found.is_skipped
    assert compiled.bank.verify.trivial_share == 0


@pytest.mark.slow
def test_one_fixed_grid_is_no_scramble(shipped):
    with closing(Verification(shipped("sudoku_tools"))) as bank:
        assert bank.constants().summary == "a constant answer earns 0 of 100"
