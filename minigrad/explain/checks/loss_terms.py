"""The loss gives gradients, but one of its terms does not."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from minigrad.explain import events
from minigrad.explain.checks.broken_path import explain, is_stale
from minigrad.explain.checks.check import Check, Verdict, Verdicts
from minigrad.explain.facts.breaks import Break, Why, all_cuts, surest
from minigrad.explain.facts.history import Value, ancestors
from minigrad.explain.facts.parameters import ParameterFacts
from minigrad.explain.facts.run import Run
from minigrad.explain.sites import Site

CODE = "constant-term"
_ADDING = "add", "radd", "iadd", "sub", "rsub", "isub"
_LINEAR = "mean", "sum", "neg", "mul", "rmul", "div", "truediv", "squeeze", "view"
_IN_A_RESIDUAL = "getitem", "pow", "square", "abs", "mse_loss", "mseloss", "reshape"
_LAST_IN_A_PENALTY = "sum", "mean", "norm", "pow", "square"


@dataclass
class Suspect:
    """A term of the loss that is computed from some parameters, and cut off from them."""

    added_at: Site
    cuts: dict[int, Break]  # by the parameter's id
    reached: set[int]  # the ids of the parameters whose `.grad` holds this term's gradient


class ConstantTerm(Check):
    """A term trains nothing if no step uses any gradient that it gives."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._passes: Counter[Site] = Counter()
        self._pending: dict[Site, Suspect] = {}  # by the term's site, like the next two
        self._useful: set[Site] = set()
        self._idle: dict[Site, Verdict] = {}
        self._lost_slopes: dict[Site, Verdict] = {}

    def on_backward_began(self, event: events.BackwardBegan) -> None:
        self._passes[event.site] += 1
        if not event.accumulates or self._passes[event.site].bit_count() > 1:
            return
        run = self.run
        held = [p for p in run.parameters.values() if p.holder and p.requires_grad]
        held = held if run.optimizers else run.reached
        terms = dict(_terms(run.graphs.last.roots))
        answers = {term: run.why_no_path([term], [p.tensor for p in held], True) for term in terms}
        behind = {term: set(ancestors([term])) for term in terms}
        for term, added_at in terms.items():
            suspect = Suspect(added_at, {}, set())
            for position, (parameter, found) in enumerate(zip(held, answers[term])):
                # What another term trains this parameter toward is a target, as in a KL divergence.
                others = (other for other in terms if answers[other][position].why is Why.CONNECTED)
                is_target = found.why is Why.DETACHED and any(found.at in behind[t] for t in others)
                if found.why is Why.CONNECTED:
                    suspect.reached.add(parameter.id)
                elif found.is_cut and not is_target and _may_be_meant_to_train(term, found):
                    suspect.cuts[parameter.id] = found
            if suspect.cuts:
                self._pending[term.site] = suspect
                if not (run.optimizers or suspect.reached):
                    self._note_idle(term.site, set(suspect.cuts))
        self._look_for_lost_slopes(held)

    def _look_for_lost_slopes(self, held: list[ParameterFacts]) -> None:
        """A part of a term can be cut off too. Only two kinds of cut are then surely mistakes."""
        this = self.run.graphs.last
        for cut in all_cuts(self.run.history, this.roots, [p.tensor for p in held]):
            assert cut.at
            is_new = all(each.stepped_at <= cut.at.born for each in self.run.optimizers.values())
            if is_new and (_is_in_a_residual(cut) or _is_decoded_sample(cut, this.roots)):
                lead = "A part of the loss gives no gradient."
                self._lost_slopes[cut.at.site] = explain(self.run, cut, CODE, lead, this.site)

    def on_cleared(self, event: events.Cleared) -> None:
        for suspect in self._pending.values():
            suspect.reached -= set(map(id, event.tensors))

    def on_step_began(self, event: events.StepBegan) -> None:
        if not self._pending:
            return
        optimizer = self.run.optimizers[id(event.optimizer)]
        stepped = {p.id for p in optimizer.parameters if p.grads.is_fresh}
        for site, suspect in list(self._pending.items()):
            if suspect.reached & stepped:
                self._useful.add(site)
                del self._pending[site]
            elif site not in self._idle:
                self._note_idle(site, stepped)

    def _note_idle(self, site: Site, stepped: set[int]) -> None:
        suspect = self._pending[site]
        found = surest(cut for key, cut in suspect.cuts.items() if key in stepped)
        if found and found.at:
            lead = f"A term that is added to the loss at {suspect.added_at} trains nothing."
            verdict = explain(self.run, found, CODE, lead, self.run.graphs.last.site)
            # A snapshot is cut off on purpose.
            self._idle[site] = (
                replace(verdict, site=suspect.added_at) if is_stale(found.at) else verdict
            )

    def about_run(self) -> Verdicts:
        idle = [verdict for site, verdict in self._idle.items() if site not in self._useful]
        yield from idle
        # The two searches may find the same cut, or two that are mended together.
        known = {verdict.pitfall for verdict in idle}
        yield from (each for each in self._lost_slopes.values() if each.pitfall not in known)


class ForgottenTerm(Check):
    """A term is added to the loss, but backward is called on the loss without it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._sums: list[Value] = []  # of two single numbers that have graphs
        self._roots: list[Value] = []

    def on_op(self, op: events.Op) -> None:
        if op.name.strip("_").endswith("add") and self.run.attention.passes_left and op.outputs:
            total = self.run.history.of(op.outputs[0])
            terms = [term for term in total.parents if term.is_recorded and term.is_scalar]
            if total.is_recorded and len(terms) == 2:
                self._sums.append(total)

    def on_backward_began(self, event: events.BackwardBegan) -> None:
        if self.run.attention.passes_left:
            self._roots += self.run.graphs.last.roots

    def on_step_began(self, event: events.StepBegan) -> None:
        sums, roots = self._sums, self._roots
        self._sums, self._roots = [], []
        if not sums or len(self.run.optimizers) > 1:  # another's backward may be yet to come
            return
        used = set(ancestors(roots))
        for total in sums:
            others = [term for term in total.parents if term not in used]
            if len(others) != 1 or set(roots).isdisjoint(total.parents):
                continue
            # A running total for the log has the losses of earlier passes in it.
            behind = ancestors(others)
            # A penalty on the weights alone may only be there to show the optimizer's decay.
            is_on_weights = not any(value.is_recorded and value in used for value in behind)
            decays = any(group.get("weight_decay") for group in event.optimizer.param_groups)
            if not any(value.was_root for value in behind) and not (is_on_weights and decays):
                cause = (
                    "This line adds a term to the loss, but backward is called on the loss without"
                    f" it ({self.run.graphs.last.site}). So the term trains nothing."
                )
                advice = "Add all the terms first, and call backward on their sum."
                self.found[total.site] = Verdict(CODE, total.site, cause, advice, "output-dropped")


def _terms(roots: list[Value]) -> Iterator[tuple[Value, Site]]:
    """The terms of a loss that is a weighted sum, each with the line of its `+`."""
    pending: list[tuple[Value, Site | None]] = [(root, None) for root in roots]
    for _ in range(64):
        if not pending:
            return
        value, added_at = pending.pop()
        operands = [parent for parent in value.parents if parent.is_trainable]
        if value.is_recorded and value.op in _ADDING:
            # `x + (y - x).detach()` is a well-known way to choose a gradient.
            pending += [(each, value.site) for each in operands if not _is_estimator(each, value)]
        elif value.is_recorded and value.op in _LINEAR and len(operands) == 1:
            pending.append((operands[0], added_at))
        elif added_at:
            yield value, added_at


def _is_in_a_residual(cut: Break) -> bool:
    """A derivative by the input that goes straight into the loss, as in a differential equation.

    One that is used for an attack or an inner update goes through the model again.
    """
    is_derivative = cut.why is Why.DERIVATIVE and cut.at is not None and cut.at.name == "grad"
    is_direct = all(value.op in (*_ADDING, *_LINEAR, *_IN_A_RESIDUAL) for value in cut.after)
    first_recorded = next((value.op for value in cut.after if value.is_recorded), "")
    return is_derivative and is_direct and first_recorded in (*_ADDING, "mse_loss", "mseloss")


def _is_decoded_sample(cut: Break, roots: list[Value]) -> bool:
    """As in a VAE. If the loss has a `log_prob`, the sample may be meant to have no gradient."""
    if cut.why is not Why.SAMPLED or not (cut.at and cut.at.is_float):
        return False
    scored = (value for value in ancestors(roots) if value.site.called == "log_prob")
    return cut.at not in ancestors(scored) and any(value.is_recorded for value in cut.after)


def _is_estimator(term: Value, total: Value) -> bool:
    if term.name not in ("detach", "data"):
        return False
    inner = term.parents[0]
    return any(other is inner or other in inner.parents for other in total.parents)


def _may_be_meant_to_train(term: Value, found: Break) -> bool:
    """A baseline or a target is cut off on purpose. It is no single number, or it has no graph."""
    if any(value.site.called == "load_state_dict" for value in found.after):
        return False
    if found.why in (Why.SAMPLED, Why.DERIVATIVE):
        return True
    is_penalty = found.source is not None and found.source.op in _LAST_IN_A_PENALTY
    return (term.is_scalar or is_penalty) and found.why is not Why.FLAG_OFF
