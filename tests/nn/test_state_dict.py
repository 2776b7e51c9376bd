"""Saving and loading a module's state."""

import copy
import pickle

from tests.nn.both import on_both, outcome


def network(engine):
    return engine.nn.Sequential(engine.nn.Linear(2, 2), engine.nn.BatchNorm1d(2))


@on_both
def test_state_dict_options_and_metadata(engine):
    net = network(engine)
    state = net.state_dict()
    engine.nn.init.ones_(net[0].bias)
    into = net.state_dict(destination={"old": 1}, prefix="net.", keep_vars=True)
    return [type(state), state, state._metadata, copy.deepcopy(state)._metadata, into]


@on_both
def test_loading_copies_and_casts(engine):
    net = network(engine)
    weight = net[0].weight
    state = network(engine).double().state_dict()
    state["1.num_batches_tracked"] = engine.tensor([7])
    result = net.load_state_dict(state)
    state["0.bias"].zero_()
    return [repr(result), net[0].weight is weight, net.state_dict()]


@on_both
def test_assign_adopts_the_tensors(engine):
    net = network(engine)
    net[0].bias.requires_grad_(False)
    state = network(engine).double().state_dict()
    net.load_state_dict(state, assign=True)
    state["0.weight"].zero_()
    return [list(net.parameters()), net[1].running_var is state["1.running_var"]]


@on_both
def test_keys_that_do_not_match(engine):
    net = network(engine)
    state = {"0.weight": engine.ones(2, 2), "0.x": 1, "2.bias": 1, "y": 1, "0.bias.z": 1, "0": 1}
    return [
        repr(net.load_state_dict(state, strict=False)),
        outcome(lambda: net.load_state_dict(state), 'Missing key(s) in state_dict: "0.bias", '),
        outcome(lambda: net.load_state_dict(state), 'Unexpected key(s) in state_dict: "2.bias"'),
        outcome(lambda: net.load_state_dict({"0.bias": engine.ones(3)}, False), "size mismatch"),
        outcome(lambda: net.load_state_dict({"0.bias": 1}, False), "expected torch.Tensor"),
        outcome(lambda: net.load_state_dict("model.pt"), "dict-like"),
        net.state_dict(),
    ]


@on_both
def test_only_old_batch_norm_checkpoints_may_lack_the_count(engine):
    net = network(engine)
    net(engine.rand(3, 2))
    state = network(engine).state_dict()
    del state["1.num_batches_tracked"]
    without_version = net.load_state_dict(dict(state))
    return [list(without_version), list(net.load_state_dict(state, False)), net.state_dict()]


@on_both
def test_extra_state(engine):
    class Counter(engine.nn.Module):
        count = 3

        def get_extra_state(self):
            return {"count": self.count}

        def set_extra_state(self, state):
            self.count = state["count"] + 1

    net = engine.nn.Sequential(Counter())
    net.load_state_dict(net.state_dict())
    stray = engine.nn.ReLU().load_state_dict({"_extra_state": 1}, strict=False)
    return [net.state_dict(), list(net.load_state_dict({}, strict=False)), list(stray)]


@on_both
def test_hooks_can_rename_a_key_on_the_way_out_and_back(engine):
    net, log = network(engine), []

    def rename(module, state, prefix, metadata):
        log.append(["saved", prefix, metadata])
        state[prefix + "w"] = state.pop(prefix + "weight")

    def restore(module, state, prefix, metadata, strict, missing, unexpected, errors):
        log.append(["loading", module is net[0], prefix, metadata, strict])
        state[prefix + "weight"] = state.pop(prefix + "w") * 2

    net.register_state_dict_pre_hook(lambda _, *args: log.append(args))
    net[0].register_state_dict_post_hook(rename)
    net[0].register_load_state_dict_pre_hook(restore)
    net[1]._register_load_state_dict_pre_hook(lambda state, *_: log.append(list(state)))
    net.register_load_state_dict_post_hook(lambda _, keys: keys.unexpected_keys.clear())
    state = net.state_dict()
    state["stray"] = 1
    return [repr(net.load_state_dict(state)), list(state), net[0].weight, log]


@on_both
def test_only_the_private_hook_may_return_a_new_dict(engine):
    old, new = network(engine), network(engine)
    old._register_state_dict_hook(lambda *_: {"replaced": 1})
    new.register_state_dict_post_hook(lambda *_: {"replaced": 1})
    return [old.state_dict(), outcome(new.state_dict, "must return None")]


def mark_loaded(module, *_):
    module.loaded = True


@on_both
def test_a_copy_runs_its_hooks_on_itself(engine):
    net = network(engine)
    net.register_load_state_dict_pre_hook(mark_loaded)
    twins = [copy.deepcopy(net), pickle.loads(pickle.dumps(net))]
    for twin in twins:
        twin.load_state_dict(net.state_dict())
    return [hasattr(module, "loaded") for module in (net, *twins)]


@on_both
def test_consume_prefix(engine):
    state = engine.nn.ModuleDict({"module": network(engine), "other": network(engine)}).state_dict()
    engine.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    return [state, state._metadata]
