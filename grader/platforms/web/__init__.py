"""`check.html`: the judge in one page, for students who have nothing installed.

`page` writes it, with `runtime`, `library` and `node`. `checker`, `differences` and `preload` run
inside it.
"""
