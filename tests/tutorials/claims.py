"""What the notebooks' text says about their results, apart from the side-by-side ones.

A notebook's entry in FACTS is run as its last cell. Its entry in PRINTED must occur in its output.
"""

FACTS = {
    "05": """
assert abs(forecast - (after[-1] - before[-1])) < 1e-4
assert round((splits[14].update / splits[14].gradient).item()) == 9
assert abs(splits[55].momentum) < abs(splits[55].decay) / 2
""",
    "06": """
assert abs(steps.pop("freeze") - 1).max() < 0.01
assert all(sizes[-1] > 1.5 for sizes in steps.values())
assert optimizer.step_counts(weight).tolist() == [8, 5, 0]
""",
    "07": """
def cost(runs, *index):
    "The mean accuracy that the mask loses against freeze."
    return np.mean([a[index] - b[index] for a, b in zip(runs["freeze"], runs["mask"])])

assert abs(cost(coasted, 1, 0)) < 0.5
assert abs(cost(decayed, 1, 0)) < 0.5
assert 6 < cost(decayed, 10, 0) < 9
assert (decayed["mask"][:, 10, 1] < 0.05 * decayed["mask"][:, 0, 1]).all()
assert (decayed["freeze"][:, 10, 1] == decayed["freeze"][:, 0, 1]).all()

assert abs(np.mean([a[0] - b[0] for a, b in zip(filters["freeze"], filters["mask"])])) < 0.5
assert ((first_turns["freeze"] > 0).sum(axis=0) == 4).all()
assert not first_turns["mask"][4:, :20].any() and first_turns["mask"][:, 20:].all()

held, adam, adamw, l2 = (runs.mean(axis=0) for runs in grown.values())
assert held[1] == adam[1] == 100 and round(adamw[1]) == 97 and l2[1] < 1
assert abs(held[0] - adamw[0]) < 0.5 and l2[0] < 25

assert abs(np.mean([a[0] - b[0] for a, b in zip(pruned["freeze"], pruned["mask"])])) < 0.5
assert all(round(a[1]) == 80 and b[1] < 20 for a, b in zip(pruned["freeze"], pruned["mask"]))
""",
}

PRINTED = {
    "01": ["by nudging:     12.0", "hasty_backward: 32", "backward: 12", "(h) gets 6"],
    "03": ["OVERWRITTEN"],
    "04": ["[[4, 4]] → [[2, 2]]"],
    "05": ["freeze and None take the same path: True"],
    "06": ["drift 0.00   kick 1.0", "the kernels agree: True"],
    "08": [
        "warning: momentum-drift",
        "warning: decay-drift",
        "rows 0 to 2 moved by 0.000",
        "no warnings",
        "warning: not-in-optimizer",
    ],
}
