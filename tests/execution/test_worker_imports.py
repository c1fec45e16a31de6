import subprocess
import sys

LISTS_IMPORTS = """
import sys
before = set(sys.modules)
import grader.execution.worker.serve
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""


def test_a_worker_imports_only_the_standard_library():
    listed = subprocess.check_output([sys.executable, "-c", LISTS_IMPORTS], text=True).split()
    assert set(listed) - sys.stdlib_module_names == {"grader"}
