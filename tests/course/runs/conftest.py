import pytest
from helpers import make_bank, write

REFERENCE = "def double(n): return 2 * n\n"
BANK = """
limits: {cpu: 200ms, wall: 60s}
functions:
  double:
    groups:
      - {name: Small, points: 4, cases: [double(0), double(2)]}
      - {name: Large, points: 6, hidden: true, cases: [double(50)]}
"""


@pytest.fixture
def course(tmp_path):
    """A bank, and a class in which ada is right, bob is partly right and cy is wrong."""
    make_bank(tmp_path, REFERENCE, BANK)
    students = {
        "ada": "def double(n): return n + n",
        "bob": "def double(n): return n * n",
        "cy": "def double(n): return 1",
    }
    return write(tmp_path, {f"class/{name}.py": code for name, code in students.items()})
