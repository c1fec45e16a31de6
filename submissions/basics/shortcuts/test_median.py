# Made-up sample: a test that fails on every version, the right one too.
def test_everything():
    assert False
