"""Draw the README's figure: `python examples/drift_figure.py docs/drift.png`. Needs matplotlib."""

import sys

import matplotlib.pyplot as plt

import minigrad as torch

HELD_FROM, STEPS = 20, 80


def paths(method):
    """The four weights of the README's example at every step; the last two are held midway."""
    weight = torch.zeros(4, requires_grad=True)
    optimizer = torch.optim.Adam([weight], lr=0.01)
    history = [weight.tolist()]
    for step in range(STEPS):
        if step == HELD_FROM and method == "hook":
            weight.register_hook(lambda grad: grad * torch.tensor([1, 1, 0, 0]))
        if step == HELD_FROM and method == "freeze":
            optimizer.freeze(weight[2:])
        optimizer.zero_grad()
        (weight - 1).square().sum().backward()
        optimizer.step()
        history.append(weight.tolist())
    return torch.tensor(history)


hooked, frozen = paths("hook"), paths("freeze")
figure, axes = plt.subplots(figsize=(7, 2.8), layout="constrained")
axes.axvspan(HELD_FROM, STEPS, color="0.95")
axes.text(HELD_FROM + 1, 0.02, f"held from step {HELD_FROM}", color="0.35")
for path, label, color in [
    (frozen[:, 0], "not held", "0.55"),
    (hooked[:, 2], "gradient zeroed", "#d55e00"),
    (frozen[:, 2], "optimizer.freeze", "#0072b2"),
]:
    axes.plot(path, color=color, linewidth=2.2)
    axes.text(STEPS + 1, path[-1].item(), label, color=color, va="center", fontweight="bold")
axes.set(xlabel="Adam step", ylabel="weight", xlim=(0, STEPS), ylim=(0, None))
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1], dpi=110)
