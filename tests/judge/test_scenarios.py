import pytest
from lesson import lesson_in

STACK = """
class Empty(Exception):
    pass

class Stack:
    def __init__(self, limit=10):
        self.limit = limit
        self._items = []
    def push(self, item):
        self._items.append(item)
    def pop(self):
        if not self._items:
            raise Empty
        return self._items.pop()
    def __len__(self):
        return len(self._items)
"""
VECTOR = """
class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y
    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)
    def __eq__(self, other):
        return (self.x, self.y) == (other.x, other.y)
    def __str__(self):
        return f"({self.x}, {self.y})"
    @staticmethod
    def zero():
        return Vector(0, 0)
"""
FUNCTIONS = """
def twice(f, x):
    return f(f(x))

def counter():
    count = 0
    def step():
        nonlocal count
        count += 1
        return count
    return step

def adder(n):
    return lambda x: x + n
"""
BANK = """
functions:
  Stack:
    groups:
      - name: Pushing
        points: 2
        cases:
          - steps:
              - s, other = Stack(), Stack(limit=3)
              - s.push({"a": 1})
              - for n in range(3): s.push(n)
              - {run: len(s), returns: 4}
              - len(other)
              - other.limit
      - name: Popping
        points: 1
        cases:
          - steps:
              - s = Stack()
              - _ = s.push(1)
              - s.pop()
              - {run: s.pop(), raises: Empty}
              - len(s)
  Vector.__add__:
    groups: [{name: All, points: 1, cases: [Vector(1, 2) + Vector(3, 4)]}]
  Vector.__eq__:
    groups:
      - {name: All, points: 1, cases: [Vector(1, 2) == Vector(1, 2), Vector(1, 2) == Vector(1, 3)]}
  Vector.__str__:
    groups: [{name: All, points: 1, cases: [str(Vector(1, 2))]}]
  Vector.zero:
    groups: [{name: All, points: 1, cases: [Vector.zero()]}]
  twice:
    groups:
      - name: All
        points: 1
        cases: [twice(lambda x: x * STEP, 2), twice(math.sqrt, 16), twice(str.upper, "a")]
        generate: {with: shifts, count: 3}
  counter:
    groups:
      - name: All
        points: 1
        cases:
          - steps: [a = counter(), b = counter(), a(), a(), b()]
  adder:
    groups: [{name: All, points: 1, cases: [adder(1)(2)]}]
"""
SUPPORT = """
from grader import Code

STEP = 3

def shifts(rng):
    yield Code(f"lambda x: x + {rng.randrange(1, 99)}"), 0
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    with lesson_in(folder, STACK + VECTOR + FUNCTIONS, BANK, SUPPORT) as made:
        yield made


DATACLASS = """
from dataclasses import dataclass
@dataclass(frozen=True, slots=True)
class Vector:
    x: int
    y: int
    def __add__(a, b): return Vector(a.x + b.x, a.y + b.y)
    def __str__(v): return str((v.x, v.y))
    @classmethod
    def zero(cls): return cls(0, 0)
"""
PROPERTIES = """
class Vector:
    def __init__(self, *parts): self._parts, self.note = parts, "mine"
    x = property(lambda self: self._parts[0])
    y = property(lambda self: self._parts[1])
    def __add__(self, other): return Vector(self.x + other.x, self.y + other.y)
"""
INHERITED = """
class Empty(IndexError): pass
class Stack(list):
    def __init__(self, limit=10): self.limit = limit
    push = list.append
    def pop(self):
        if not self: raise Empty("nothing here")
        return super().pop()
"""


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Stack", INHERITED),
        ("Stack", STACK.replace("self", "this").replace("item)", "thing)")),
        ("Stack", STACK + "\nrange = None\ns = Stack()\ns.push(9)"),
        ("Vector.__add__", DATACLASS),
        ("Vector.__eq__", DATACLASS),
        ("Vector.__str__", DATACLASS),
        ("Vector.zero", DATACLASS),
        ("Vector.__add__", PROPERTIES),
        ("twice", "twice = lambda g, v: g(g(v))"),
        ("counter", "import itertools\ndef counter(): return itertools.count(1).__next__"),
        (
            "adder",
            "import functools, operator\ndef adder(n): return functools.partial(operator.add, n)",
        ),
    ],
)
def test_any_honest_way_to_write_it_is_accepted(lesson, name, code):
    lesson.accepts(name, code)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("Stack", "        self._items = []", "    _items = []", "keeps state between calls"),
        (
            "Stack",
            "self.limit = limit",
            "self.limit = 10",
            "other.limit gave 10, but should give 3.",
        ),
        ("Stack", "self.limit = limit", "limit = limit", "has no attribute 'limit'"),
        ("Stack", "def push(self, item)", "def push(item)", "Define it as push(self, item)."),
        ("Stack", "def push", "def Push", "Did you mean push where you wrote Push?"),
        ("Stack", "__init__", "_init_", "Did you mean __init__ where you wrote _init_?"),
        ("Stack", "limit=10", "limit", "has no default value for limit"),
        ("Stack", "raise Empty", "return None", "s.pop() returned None, but should raise Empty."),
        ("Stack", "class Stack", "class stack", 'Did you mean "Stack" where you wrote "stack"?'),
        ("Vector.__add__", "self.y + other.y", "self.y", "At .y it has 2, but should have 6."),
        ("Vector.__add__", "return Vector(self.x +", "return (self.x +", "(a tuple), but should"),
        ("Vector.__add__", "__add__", "add", 'Did you mean "__add__" where you wrote "add"?'),
        (
            "Vector.__add__",
            "__add__(self, other)",
            "__add__(self)",
            "takes 1 parameter, but should",
        ),
        ("Vector.__eq__", "(self.x, self.y) == (other.x, other.y)", "True", "should return False."),
        ("Vector.__eq__", "__eq__", "same", "Vector.__eq__ is not defined"),
        ("Vector.__str__", 'return f"({self.x}, {self.y})"', "print(1)", "raised TypeError"),
        ("twice", "f(f(x))", "f(x)", "but should return"),
        ("counter", "count += 1", "count += 2", "a() returned 2, but should return 1."),
        ("adder", "lambda x: x + n", "n", "'int' object is not callable"),
    ],
)
def test_a_slip_is_found_at_its_own_step(lesson, name, old, new, message):
    assert old in lesson.reference
    lesson.refuses(name, lesson.reference.replace(old, new), message)


def test_the_example_is_the_scenario_up_to_the_failing_step(lesson):
    function = lesson.answer("Stack", STACK.replace("raise Empty", "return None"))
    assert function.example.call == "s = Stack()\n_ = s.push(1)\ns.pop()\ns.pop()"


def test_a_missing_method_costs_only_the_groups_that_use_it(lesson):
    function = lesson.answer("Stack", STACK.replace("def pop", "def remove"))
    assert [group.score for group in function.groups] == [2, 0]


def test_a_syntax_error_in_one_method_leaves_the_others_their_marks(lesson):
    broken = VECTOR.replace("def __str__(self):", "def __str__(self)")
    lesson.accepts("Vector.__add__", broken)
    lesson.refuses("Vector.__str__", broken, "syntax error on line 8")


CHAIN = """
class Node:
    def __init__(self, value, rest): self.value, self.rest = value, rest
def chain(n): return Node(n, [chain(n - 1)] if n else [])
"""
GUARDED_CHAIN = """
class Node:
    def __init__(self, value, rest): self._value, self._rest = value, rest
    value = property(lambda self: self._value)
    rest = property(lambda self: list(self._rest))
    doubled = property(lambda self: Node(self._value * 2, []))
def chain(n): return Node(n, [chain(n - 1)] if n else [])
"""


def test_properties_count_at_every_level_of_linked_objects(tmp_path):
    bank = "functions: {chain: {groups: [{name: All, points: 1, cases: [chain(6)]}]}}"
    with lesson_in(tmp_path, CHAIN, bank) as linked:
        linked.accepts("chain", GUARDED_CHAIN)
        linked.refuses("chain", GUARDED_CHAIN.replace("Node(n,", "Node(n or 9,"), "it has 9")
