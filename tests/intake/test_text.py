import importlib.util
import io
import random
import zipfile

import pytest
from helpers import graded, make_bank

from grader.intake.source_text import SourceText, read_text

CODE = "name = 'Zoë’s café'\nprint(name)\n"


def zipped(member, content=""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(member, content)
    return buffer.getvalue()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_files_load_as_editors_save_them(encoding, newline):
    data = (CODE.replace("\n", newline) + "\x1a").encode(encoding)
    assert read_text("hw.py", data) == SourceText(CODE, CODE)


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "привет"), ("shift_jis", "日本語")])
def test_a_coding_line_is_followed(encoding, word):
    code = f"#!/usr/bin/python\n# -*- coding: {encoding} -*-\nx = '{word}'\n"
    assert read_text("hw.py", code.encode(encoding)).code == code


@pytest.mark.parametrize("saved", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "claimed", ["utf-8", "ascii", "latin-1", "utf-16", "utf-7", "punycode", "zlib", "cp037", "no"]
)
def test_a_wrong_coding_line_is_ignored(claimed, saved):
    code = f"# coding: {claimed}\n{CODE}"
    assert read_text("hw.py", code.encode(saved)).code == code


def test_a_file_with_one_pasted_byte_still_loads():
    assert read_text("hw.py", b"x = 1\n# \x96").code == "x = 1\n# –"
    assert read_text("hw.py", CODE.encode() + b"# \x96").code.endswith("print(name)\n# –")


@pytest.mark.parametrize("code", ["x = 1\0\ny = 2\n", "x\n", "BM = 1\n", "{'a': 1}\n", "#\f\n"])
def test_odd_source_is_still_source(code):
    assert read_text("hw.py", code.encode()).code == code


@pytest.mark.parametrize(
    ("words", "data"),
    [
        ("empty", b""),
        ("empty", " \r\n\t".encode("utf-16")),
        ("binary", random.Random(1).randbytes(3000)),
        ("binary", b"\x7fELF\2\1\1" + bytes(9) + b"\3\0>\0\1" * 40),
        (".pyc", importlib.util.MAGIC_NUMBER + bytes(12) + b"\xe3"),
        ("PDF", b"%PDF-1.7\n"),
        ("Word", zipped("word/document.xml")),
        ("OpenDocument", zipped("mimetype", "application/vnd.oasis.opendocument.text")),
        ("Word", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
        ("RTF", b"{\\rtf1\\ansi def f():"),
        ("zip archive", zipped("hw.py")),
        ("image", b"\x89PNG\r\n\x1a\n"),
        ("image", b"\xff\xd8\xff\xe0"),
        ("web page", b"\xef\xbb\xbf\n<!DOCTYPE html>"),
        ("too large", b"x = 1\n" * 400_000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_code_is_named_for_what_it_is(words, data):
    text = read_text("hw.py", data)
    assert text.code == ""
    assert text.problem.startswith("hw.py ")
    assert words in text.problem


BANK = """
limits: {memory: 32MB}
functions:
  total:
    groups: [{name: Sums, points: 1, cases: [total()]}]
"""


@pytest.mark.parametrize("count", [120_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_pasted_data_is_read_though_compiling_it_takes_more_memory_than_a_case_has(tmp_path, count):
    bank = make_bank(tmp_path, f"def total():\n    return {count}", BANK)
    result = graded(bank, f"DATA = [{'1,' * count}]\ndef total():\n    return sum(DATA)")
    assert (result.score, result.notes) == (1, ())
