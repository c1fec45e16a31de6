"""A pytest that the fork server has set up as far as collecting, which is most of a short run.

It has pytest's usual settings, so it serves only a suite that has none of its own. This does what
`pytest.main` does, in two halves, and so depends on pytest's private names.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class ReadyPytest:
    """Make one before any fork. It changes nothing in a process until it is run there."""

    def __init__(self, options: Sequence[str], plugins: Sequence[object]) -> None:
        import pdb

        from _pytest.config import _prepareconfig
        from _pytest.main import Session

        finders, set_trace = [*sys.meta_path], pdb.set_trace
        with warnings.catch_warnings():
            self._config: Any = _prepareconfig([*options], plugins)
            self._session: Any = Session.from_config(self._config)
            self._config._do_configure()
            self._config.hook.pytest_sessionstart(session=self._session)
        manager: Any = self._config.pluginmanager
        self._capture = manager.get_plugin("capturemanager")
        self._capture.stop_global_capturing()
        self._finders = [finder for finder in sys.meta_path if finder not in finders]
        sys.meta_path[:], pdb.set_trace = finders, set_trace

    def run(self, folder: str, temporary: str, paths: Sequence[str]) -> None:
        """Collect some files, and start pytest's loop. `folder` is the top of their layout."""
        config, session, top = self._config, self._session, Path(folder)
        config._rootpath = config.pluginmanager._confcutdir = session.path = top
        object.__setattr__(config.invocation_params, "dir", top)
        config._tmp_path_factory._given_basetemp = Path(temporary)
        config.args = [*paths]
        sys.meta_path[:0] = self._finders
        self._capture.start_global_capturing()
        self._capture.suspend_global_capture()
        config.hook.pytest_collection(session=session)
        config.hook.pytest_runtestloop(session=session)
