"""A made-up class that hands in notebooks with written answers."""

import base64
import json

from helpers import write
from server.review.marked_class import grade

BANK = """
format: 1
title: Bikes
reference: ref.ipynb
functions:
  total: {groups: [{name: Sum, points: 1, cases: [total]}]}
rubric:
  - {name: Why, points: 2, cells: {id: why}}
  - {name: Plot, points: 2, cells: {from: Question 2, until: Question 3}}
"""
DOT = base64.b64encode(
    b'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="40"><circle r="20"/></svg>'
).decode()
HOSTILE = (
    '<img src=x onerror=alert(1)><script>alert(2)</script><a href="javascript:alert(3)">a</a>'
    '<form id="code" data-key="n" class="row"><input autofocus></form></div></section>'
    "<style>body{display:none}</style>"
    "\n\n![far](https://example.invalid/a.png) $\\text{<img src=x>}$"
)


def prose(text, **more):
    return {"cell_type": "markdown", "source": text, **more}


def code(text, *outputs):
    shown = [{"output_type": "display_data", "data": forms} for forms in outputs]
    return {"cell_type": "code", "source": text, "outputs": shown}


def answer(text):
    return prose(text, metadata={"nbgrader": {"grade_id": "why", "grade": True, "solution": True}})


def cells(why):
    table = "<table><tr><th>day</th><th>hires</th></tr><tr><td>Mon</td><td>41</td></tr></table>"
    return [
        prose("## Question 1\nWhy is the total 7?"),
        code("total = 3 + 4"),
        answer(why),
        prose("## Question 2\nPlot the hires."),
        code("total", {"image/svg+xml": base64.b64decode(DOT).decode()}, {"text/html": table}),
        prose("As Question 3 will show, it rises."),
        prose(f"It peaks on Monday. ![Sketch](data:image/svg+xml;base64,{DOT})"),
        prose("## Question 3\nAnything else?"),
    ]


def notebook(every):
    return json.dumps({"cells": every, "nbformat": 4})


def make_written_course(folder):
    files = {
        "bank.yaml": BANK,
        "ref.ipynb": notebook(cells("Because.")),
        "class/ada.ipynb": notebook(cells("A **zebra** has $3_a + 4_b = \\frac{14}{2}$ stripes.")),
        "class/bob.ipynb": notebook(cells(f"A yak says\n\n{HOSTILE}")),
        "class/cyd.ipynb": notebook([prose("I deleted every cell, but a gnu knows why.")]),
    }
    write(folder, files)
    grade(folder)
    return folder
