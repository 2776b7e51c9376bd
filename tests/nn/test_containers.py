"""Each line runs on a fresh container in both engines; its result and the container must agree."""

from collections import OrderedDict

import pytest

from tests.nn.both import agree, on_both, outcome

SETUP = """
nn = engine.nn
chain = nn.Sequential(nn.Linear(1, 1), nn.ReLU(), nn.Tanh())
named = nn.Sequential(OrderedDict(fc=nn.Linear(1, 1), act=nn.ReLU(), out=nn.Tanh()))
modules = nn.ModuleList([nn.ReLU(), nn.ReLU(), chain, chain, nn.Tanh()])
heads = nn.ModuleDict({"z": nn.ReLU(), "a": nn.Linear(1, 1)})
values = nn.ParameterList([engine.ones(2, 3), nn.Parameter(engine.zeros(1), False), "text"])
table = nn.ParameterDict({"z": engine.ones(2, 3), "a": engine.ones(1).double(), "m": 3})
"""
CONTAINERS = ("chain", "named", "modules", "heads", "values", "table")

USES = """
result = chain(engine.ones(1)), len(chain), chain[engine.tensor(-1)], [*reversed(chain)]
result = chain[1:], chain[::-1], named[:2], named.act, modules[1:4], modules[-1], values[1:]
chain[1] = named[0] = modules[-1] = heads["z"] = heads["new"] = nn.Sigmoid()
del chain[0], named[1], modules[1:3], heads["z"], table["a"]
result = chain.pop(1), modules.pop(-1), heads.pop("a"), table.pop("z"), table.popitem()
chain.append(nn.ELU()).extend([nn.SiLU()]); named.append(nn.ELU()); modules.append(None)
chain.insert(-1, nn.ELU()); chain.insert(4, nn.SiLU()); modules.insert(1, nn.ELU())
result = chain + named, chain * 2, 2 * named, modules + [nn.ELU()]
chain += named; chain *= 2; modules += [nn.ELU()]; values += [engine.ones(())]
result = list(heads), list(heads.keys()), list(heads.values()), list(heads.items()), "a" in heads
heads.update([("b", nn.ELU())]); heads.update(nn.ModuleDict({"z": nn.ELU()}))
heads.clear(); table.clear(); result = nn.ModuleList(), nn.ParameterList(), nn.Sequential()
values[0] = table["a"] = engine.zeros(4); values.append(None); result = list(values), values[-2]
result = list(table.items()), list(reversed(table)), len(table), table.get("q", 5), table.get("m")
result = table.setdefault("q", engine.ones(1)), table.setdefault("m"), table.fromkeys("ba", 1)
result = table | {"y": 1, "b": 2}, {"y": 1, "m": 2} | table, table.copy()["z"] is table["z"]
table |= OrderedDict(y=1, b=2); table.update([("x", 1), ("c", 2)])
""".strip().splitlines()


def prepare(engine):
    scope = {"engine": engine, "OrderedDict": OrderedDict, "result": None}
    exec(SETUP, scope)
    return scope


def contents(scope):
    return [[repr(scope[name]), scope[name].state_dict()] for name in CONTAINERS]


@pytest.mark.parametrize("line", USES)
def test_use(line):
    def scenario(engine):
        scope = prepare(engine)
        exec(line, scope)
        return [repr(scope["result"]), contents(scope)]

    agree(scenario)


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("chain[3]", "out of range"),
        ("modules[-6]", "out of range"),
        ("values[3]", "out of range"),
        ("named['fc']", "cannot be interpreted as an integer"),
        ("chain[0] = 1", "cannot assign"),
        ("chain + modules", "only objects of Sequential class"),
        ("chain * 0", "Non-positive"),
        ("chain.insert(9, nn.ELU())", "out of range"),
        ("chain.insert(0, 1)", "module should be of type"),
        ("nn.Sequential([nn.ELU()])", "list is not a Module subclass"),
        ("nn.ModuleList(nn.ELU())", "should be called with an iterable"),
        ("nn.ParameterList(engine.ones(2))", "should be called with an iterable"),
        ("modules(1)", "missing the required"),
        ("heads['keys'] = nn.ELU()", "already exists"),
        ("heads['q']", "q"),
        ("heads.update([1])", "#0"),
        ("heads.update([(1, 2, 3)])", "has length 3"),
        ("nn.ParameterDict({1: 2})", "string"),
        ("values(1)", "should not be called"),
    ],
)
def test_mistake(line, phrase):
    def scenario(engine):
        scope = prepare(engine)
        return [outcome(lambda: exec(line, scope), phrase), contents(scope)]

    agree(scenario)


@on_both
def test_sequential_subclass_runs_assigned_layers_in_order(engine):
    class Block(engine.nn.Sequential):
        def __init__(self):
            super().__init__()
            self.fc = engine.nn.Linear(2, 2)
            self.act = engine.nn.Tanh()

    return Block()(engine.ones(2))
