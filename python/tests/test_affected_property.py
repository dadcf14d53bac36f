"""Over random edits of a random project, `--affected` fails the tests that a whole run does."""

import random
from dataclasses import dataclass, replace

import pytest

MODULES, SIZE, STEPS = 4, 28, 12
# How a name is defined to stand for a sum, and the expression that then gives the sum.
SHAPES = [
    ("{name} = {sum}", "{}"),
    ("{name} = lambda: {sum}", "{}()"),
    ("def {name}():\n    return {sum}", "{}()"),
    ("def {name}(value={sum}):\n    return value", "{}()"),
    ("def {name}():\n    yield {sum}", "sum({}())"),
    ("@functools.cache\ndef {name}():\n    return {sum}", "{}()"),
    ("class {name}:\n    value = {sum}", "{}.value"),
    ("class {name}:\n    @property\n    def value(self):\n        return {sum}", "{}().value"),
    (
        "class base_{name}:\n    def get(self):\n        return {sum}\n"
        "class {name}(base_{name}):\n    pass",
        "{}().get()",
    ),
    (
        "kept_{name} = None\ndef {name}():\n    global kept_{name}\n"
        "    if kept_{name} is None:\n        kept_{name} = {sum}\n    return kept_{name}",
        "{}()",
    ),
    ("{name} = {{}}\n{name}['key'] = {sum}", "{}['key']"),
    ("@(lambda function: function())\ndef {name}():\n    return {sum}", "{}"),
]
NUMBERS = ["{number}", "int(Path('{name}.txt').read_text())", "int(os.environ['{name}'])"]
# A star import has brought in the bare name.
REFERENCES = ["{name}", "{module}.{name}", "getattr({module}, '{name}')"]


@dataclass(frozen=True)
class Definition:
    number: int
    shape: tuple
    source: str
    uses: tuple


def draw(chance, place, shapes):
    used = chance.sample(range(place), min(place, chance.randrange(3)))
    uses = tuple((other, chance.choice(REFERENCES)) for other in used)
    return Definition(chance.randrange(9), chance.choice(shapes), chance.choice(NUMBERS), uses)


def module_of(place):
    return place * MODULES // SIZE


def expression(definitions, place, reference):
    name = reference.format(name=f"d{place}", module=f"m{module_of(place)}")
    return definitions[place].shape[1].format(name)


def value(definitions, place):
    own = definitions[place]
    return own.number + sum(value(definitions, other) for other, _ in own.uses)


def write(project, definitions, expected):
    """Returns the variables that the project reads."""
    header = "import functools, os\nfrom pathlib import Path\n"
    texts = [
        header + "".join(f"import m{it}\nfrom m{it} import *\n" for it in range(module))
        for module in range(MODULES)
    ]
    tests = f"import {', '.join(f'm{module}' for module in range(MODULES))}\n"
    for place, own in enumerate(definitions):
        name, terms = f"d{place}", [own.source.format(name=f"d{place}", number=own.number)]
        for other, reference in own.uses:
            is_here = module_of(other) == module_of(place)
            terms.append(expression(definitions, other, "{name}" if is_here else reference))
        texts[module_of(place)] += own.shape[0].format(name=name, sum=" + ".join(terms)) + "\n"
        project.write(f"{name}.txt", str(own.number))
        actual = expression(definitions, place, "{module}.{name}")
        tests += f"def test_{name}():\n    assert {actual} == {expected[place]}\n"
    for module, text in enumerate(texts):
        project.write(f"m{module}.py", text)
    project.write("test_sums.py", tests)
    return {f"d{place}": str(own.number) for place, own in enumerate(definitions)}


@pytest.mark.parametrize("seed", range(3))
def test_no_failure_is_left_out(project, seed):
    # The last three shapes may have effects, and an import that has any affects nearly every test.
    chance, shapes = random.Random(seed), SHAPES[:-3] if seed else SHAPES
    healthy = [draw(chance, place, shapes) for place in range(SIZE)]
    expected = [value(healthy, place) for place in range(SIZE)]
    assert project.affected(**write(project, healthy, expected)).code == 0
    carried = failed = 0
    for _ in range(STEPS):
        edited, place = list(healthy), chance.randrange(SIZE)
        edited[place] = chance.choice(
            [draw(chance, place, shapes), replace(healthy[place], number=9)]
        )
        # This edit stays, and alters no sum.
        place = chance.randrange(SIZE)
        shape = chance.choice(shapes)
        healthy[place] = replace(healthy[place], shape=shape)
        edited[place] = replace(edited[place], shape=shape)

        run = project.affected(**write(project, edited, expected))
        wrong = [place for place in range(SIZE) if value(edited, place) != expected[place]]
        assert run.failed == {f"test_sums.py::test_d{place}" for place in wrong}
        carried, failed = carried + run.summary["carried"], failed + len(wrong)
    assert failed >= STEPS / 2
    assert carried > STEPS * SIZE / 4 or shapes == SHAPES
