"""What a file's name says: litter, code, an archive, a renamed copy, a student's id."""

from __future__ import annotations

import re
import unicodedata
import zlib

_LITTER = frozenset(
    {"__macosx", "__pycache__", "node_modules", "site-packages", "venv", "thumbs.db", "desktop.ini"}
)
# What a run writes for people to read. Intake passes over it, and a run replaces only its own.
OUTPUT_FILES = ("grades.csv", "index.html")
OUTPUT_FOLDERS = ("results", "students", "staff")

_CODE = re.compile(r"(?:\.py)*\.(py|pyw|ipynb)(?:\.txt|\.json)?\Z", re.IGNORECASE)
# What browsers, file managers and Canvas add to a name that is taken.
_COPY = re.compile(
    r"(?: ?\((\d{1,4})\)|-(\d{1,2})| (\d)|(?: -)? copy"
    r"|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\Z",
    re.IGNORECASE,
)
# What Canvas alone adds, when a student uploads a name again.
REUSE_MARK = r"-(?:[0-9]{1,2}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|[. ]\Z')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?= *(?:\.|\Z))", re.IGNORECASE)
_MAX_ID_BYTES = 180  # leaves room for suffixes in a file name of 255


def is_litter(name: str) -> bool:
    """Whether a tool left this behind. Hidden names cover .git, .venv and macOS's `._` files."""
    lower = name.lower()
    return lower in _LITTER or lower.startswith((".", "~$")) or lower.endswith((".pyc", "~"))


def is_code(name: str) -> bool:
    return _CODE.search(name) is not None


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_other_archive(name: str) -> bool:
    return name.lower().endswith((".rar", ".7z", ".tar", ".tgz", ".gz", ".bz2", ".xz"))


def staff_kind(name: str) -> str:
    """What it is, if it is one of the files that get given in a submission's place by mistake."""
    lower = name.lower()
    if lower.endswith((".yaml", ".yml", ".kit.json")):
        return "a kit" if lower.endswith(".json") else "a YAML file"
    return "a spreadsheet" if lower.endswith((".csv", ".tsv", ".xls", ".xlsx")) else ""


def base(path: str) -> str:
    return path.rpartition("/")[2]


def split(name: str) -> tuple[str, str]:
    """A name's stem and the suffix that was meant: `HW5.PY.txt` gives `HW5` and `.py`."""
    if found := _CODE.search(name):
        return name[: found.start()], ".ipynb" if found[1].lower() == "ipynb" else ".py"
    stem, _, suffix = name.rpartition(".")
    return (stem, f".{suffix}") if stem else (name, "")


def originals(name: str) -> list[str]:
    """What a file may have been called before it was copied or uploaded, likeliest first."""
    stem, suffix = split(name)
    found = [stem + suffix]
    while (mark := _COPY.search(stem)) and mark.start():
        stem = stem[: mark.start()]
        found.append(stem + suffix)
    return found


def copy_number(name: str) -> int:
    mark = _COPY.search(split(name)[0])
    return int(mark[1] or mark[2] or mark[3] or 1) if mark else 0


def resembles(name: str, wanted: str) -> bool:
    """Whether `name` is `wanted` but for case, separators, a copy's mark or a doubled suffix."""

    def loose(text: str) -> str:
        return re.sub(r"[\s_-]", "", folded(text))

    goal = loose(base(wanted))
    return any(loose(guess) in (goal, f"{goal}.txt") for guess in originals(base(name)))


def is_named_as_asked(path: str, wanted: str) -> bool:
    """Whether a file has the bank's name for it, as a script or a notebook, or with Canvas's -1."""
    name, goal = (unicodedata.normalize("NFC", base(each)) for each in (path, wanted))
    pattern = rf"{re.escape(split(goal)[0])}(?:{REUSE_MARK})?\.(?:py|ipynb)"
    return name == goal or re.fullmatch(pattern, name) is not None


def folded(text: str) -> str:
    """Equal for names that some file system takes for one, and for ids with spaces around them."""
    return unicodedata.normalize("NFC", text.casefold().strip())


def readable(name: str) -> str:
    """A name from the disk, without the surrogates that stand for bytes that are not UTF-8."""
    return name.encode("utf-8", "replace").decode("utf-8")


def safe_id(text: str) -> str:
    """The text, changed only as far as a file name on Linux, macOS and Windows needs."""
    safe = _UNSAFE.sub("_", readable(text).strip()) or "_"
    if device := _DEVICE.match(safe):
        safe = f"{device[0]}_{safe[device.end() :]}"
    data = safe.encode("utf-8")
    if len(data) > _MAX_ID_BYTES:
        safe = f"{data[: _MAX_ID_BYTES - 9].decode('utf-8', 'ignore')}~{zlib.crc32(data):08x}"
    return safe


def some(names: list[str], most: int = 5) -> str:
    """A list for a sentence, cut short."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def shared_prefix(texts: list[str], separators: str) -> str:
    """What all the texts begin with, up to and including the last separator in that."""
    first, last = min(texts, default=""), max(texts, default="")
    end = next((i for i, c in enumerate(first) if c != last[i]), len(first))
    return first[: max(first.rfind(mark, 0, end) for mark in separators) + 1]


def squashed(text: str) -> str:
    """Letters and digits alone, in lower case and without the accents of Latin letters."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    # Vowel signs and voicing marks tell names apart in other scripts, so they stay.
    return "".join(c for c in letters if c.isalnum() or (c > "\u036f" and _is_mark(c)))


def spellings(name: str) -> set[str]:
    """A person's name, squashed, with the surname at either end: Canvas runs the words together."""
    words = [word for word in map(squashed, re.split(r"[\s,_.]+", name)[:12]) if word]
    return {"".join(words[turn:] + words[:turn]) for turn in range(len(words))}


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")
