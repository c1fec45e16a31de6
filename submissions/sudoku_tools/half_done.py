# Made-up sample: only the three accessors are written.


def row(g, n):
    return list(g[n])


def col(g, n):
    return list(list(zip(*g))[n])


def box(g, n):
    stack, band = divmod(n, 3)
    return sum((line[stack * 3:stack * 3 + 3] for line in g[band * 3:band * 3 + 3]), [])


def validate(grid):
    pass


def scramble(grid, seed):
    return grid
