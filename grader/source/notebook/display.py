"""IPython's `display`, and what notebooks import from IPython, for a machine without it."""

from __future__ import annotations

from importlib.machinery import ModuleSpec
from types import ModuleType

_RICH_KINDS = (
    *("Audio", "Code", "FileLink", "HTML", "IFrame", "Image", "Javascript", "JSON", "Latex"),
    *("Markdown", "Math", "Pretty", "SVG", "Video", "YouTubeVideo"),
)
_UNSEEN_CALLS = (
    *("clear_output", "display_html", "display_latex", "display_markdown", "update_display"),
    "set_matplotlib_formats",
)


def display(*values: object, **options: object) -> None:
    """Show each value as text, on a line of its own."""
    for value in values:
        print(repr(value))


def _do_nothing(*args: object, **options: object) -> None:
    return None


class _RichOutput:
    def __init__(self, data: object = None, *args: object, **options: object) -> None:
        self.data = data

    def __repr__(self) -> str:
        return f"<IPython.core.display.{type(self).__name__} object>"


def _contents(module: str) -> dict[str, object] | None:
    if module == "IPython":
        # Matplotlib and pandas ask these of any IPython that has been imported.
        return {"get_ipython": _do_nothing, "version_info": (9, 0, 0, ""), "__version__": "9.0.0"}
    if module == "IPython.core":
        return {}
    if module == "IPython.core.interactiveshell":
        return {"InteractiveShell": type("InteractiveShell", (), {})}
    if module in ("IPython.display", "IPython.core.display"):
        kinds = {name: type(name, (_RichOutput,), {}) for name in _RICH_KINDS}
        return {"display": display, **kinds, **dict.fromkeys(_UNSEEN_CALLS, _do_nothing)}
    return None


class AbsentIPython:
    """Supplies those modules. It goes last on `sys.meta_path`, so a real IPython comes first."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if _contents(name) is None:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_contents(module.__name__) or {})
        if module.__name__ == "IPython":
            __import__("IPython.display")
