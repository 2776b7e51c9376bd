"""utils.data gives torch's batches, and leaves the random stream where torch does."""

from collections import OrderedDict, defaultdict, namedtuple

import numpy as np
import pytest
import torch

import minigrad
from tests.nn.both import agree, on_both, outcome, warned

Point = namedtuple("Point", "x y")


def scope_of(engine):
    data = engine.utils.data

    class Stream(data.IterableDataset):
        def __iter__(self):
            return ((i, engine.rand(2)) for i in range(5))

        def __len__(self):
            return 5

    class Noisy(data.Dataset):
        def __getitem__(self, index):
            return {"index": index, "noise": engine.rand(())}

        def __len__(self):
            return 5

    class Batched(Noisy):
        def __getitems__(self, indices):
            return [-index for index in indices]

    names = {name: getattr(data, name) for name in minigrad.utils.data.__all__}
    return names | {
        "engine": engine,
        "np": np,
        "rows": data.TensorDataset(engine.rand(2, 7).T, engine.arange(7)),
        "own": engine.Generator().manual_seed(3),
        "stream": Stream(),
        "noisy": Noisy(),
        "batched": Batched(),
    }


LOADERS = """
rows
rows, 3, True
rows, 3, True, drop_last=True
rows, 3, True, generator=own
rows, None, True
rows, 2, collate_fn=len
rows, 2, sampler=[6, -1, 0]
rows, 2, sampler=SubsetRandomSampler([5, 1, 3])
rows, 2, sampler=SubsetRandomSampler(np.arange(4), own)
rows, 2, sampler=SubsetRandomSampler(engine.arange(4))
rows, 9, sampler=RandomSampler(rows, True, 40)
rows, 9, sampler=RandomSampler(rows, False, 17)
rows, 9, sampler=RandomSampler(rows, True, 33, own)
rows, 4, sampler=WeightedRandomSampler([1, 0, 5, 2], 9)
rows, 4, sampler=WeightedRandomSampler(engine.rand(7), 5, False)
rows, batch_sampler=[(0, 2), [1]]
rows, None, sampler=BatchSampler(RandomSampler(rows), 3, False)
random_split(rows, [5, 2])[0], 2, True
random_split(Subset(rows, range(1, 7)), [0.7, 0.3], own)[0], 2
rows + Subset(rows, [1]), 3, True
TensorDataset(engine.rand(4, 2, requires_grad=True)), 3
noisy, 2, True
Subset(batched, [4, 2, 1]), 2
stream, 2
stream, 2, drop_last=True
stream + stream, None
engine.rand(5, 2), 2, True
np.arange(6.0).reshape(3, 2), 2
""".strip().splitlines()


@pytest.mark.parametrize("arguments", LOADERS)
def test_loader(arguments):
    def scenario(engine):
        scope = scope_of(engine)
        loader = eval(f"DataLoader({arguments})", scope)
        epoch = iter(loader)
        first = [engine.rand(1), next(epoch), len(loader)]
        epochs = [list(loader), list(loader)]
        return [first, epochs, loader.batch_size, engine.rand(1, generator=scope["own"])]

    agree(scenario)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize("persistent", [False, True])
def test_one_process_gives_the_batches_of_torchs_workers(persistent):
    def scenario(engine):
        loader = engine.utils.data.DataLoader(
            range(7), 3, True, num_workers=1, collate_fn=list, persistent_workers=persistent
        )
        return [list(loader), list(loader)]

    agree(scenario)


def test_worker_init_fn_is_not_skipped_silently():
    def build():
        minigrad.utils.data.DataLoader([1], num_workers=2, worker_init_fn=print)

    assert warned(build, "worker_init_fn is not called") == [UserWarning]
    assert minigrad.utils.data.get_worker_info() is torch.utils.data.get_worker_info()


@on_both
def test_a_batch_is_a_copy(engine):
    rows = engine.zeros(4, 2)
    for (batch,) in engine.utils.data.DataLoader(engine.utils.data.TensorDataset(rows), 4):
        batch.add_(1)
    return rows


@pytest.mark.parametrize(
    "sample",
    [
        (1, 2.5, True, "text", b"bytes"),
        [np.ones((2, 1), np.float32), np.float64(1), np.int32(2), np.bool_(True), np.str_("a")],
        {"point": Point(1, [2.0, np.arange(2)]), "span": range(2)},
        OrderedDict(b=1, a=np.ones(1)),
        defaultdict(list, a=1),
    ],
)
def test_collate_and_convert_keep_the_structure(sample):
    def scenario(engine):
        batch = engine.utils.data.default_collate([sample, sample])
        return [batch, type(batch), engine.utils.data.default_convert(sample)]

    agree(scenario)


@on_both
def test_indexing_datasets(engine):
    scope = scope_of(engine)
    lookups = "rows[1:3], Subset(rows, [4, 2, 0])[[0, 2]], (rows + noisy)[-1], (noisy + rows)[5]"
    split = "[part.indices for part in random_split(range(10), [0.25, 0.25, 0.5])]"
    empty = warned(lambda: eval("random_split(rows, [1.0, 0.0])", scope), "is 0")
    return [eval(lookups, scope), eval(split, scope), empty]


def test_a_subset_subclass_still_transforms_its_samples():
    class Doubled(minigrad.utils.data.Subset):
        def __getitem__(self, index):
            return super().__getitem__(index) * 2

    (batch,) = minigrad.utils.data.DataLoader(Doubled([1, 2, 3], [2, 0]), 2)
    assert batch.tolist() == [6, 2]


@pytest.mark.parametrize(
    ("mistake", "phrase"),
    [
        ("DataLoader(rows, 0)", "batch_size should be a positive integer"),
        ("DataLoader(rows, 2.0)", "batch_size should be a positive integer"),
        ("DataLoader([], shuffle=True)", "num_samples=0"),
        ("DataLoader(rows, shuffle=True, sampler=[0])", "mutually exclusive with shuffle"),
        ("DataLoader(rows, 2, batch_sampler=[[0]])", "mutually exclusive"),
        ("DataLoader(rows, None, drop_last=True)", "mutually exclusive with drop_last"),
        ("DataLoader(rows, num_workers=-1)", "non-negative"),
        ("DataLoader(rows, prefetch_factor=2)", "num_workers > 0"),
        ("DataLoader(rows, persistent_workers=True)", "num_workers > 0"),
        ("DataLoader(stream, shuffle=True)", "DataLoader with IterableDataset"),
        ("setattr(DataLoader(rows), 'batch_size', 2)", "should not be set after"),
        ("list(DataLoader(rows, sampler=[7]))", "out of bounds"),
        ("list(DataLoader(Dataset()))", "has no len()"),
        ("Dataset()[0]", "should implement __getitem__"),
        ("default_collate([None])", "batch must contain tensors"),
        ("default_collate([np.array(['a'])])", "batch must contain tensors"),
        ("default_collate([[1], [1, 2]])", "should be of equal size"),
        ("default_collate([engine.ones(1), engine.ones(2)])", "each tensor to be equal size"),
        ("random_split(rows, [3, 3])", "Sum of input lengths does not equal"),
        ("random_split(rows, [1.5, -0.5])", "not between 0 and 1"),
        ("TensorDataset(engine.ones(1), engine.ones(2))", "Size mismatch between tensors"),
        ("TensorDataset(np.ones(1))", ""),
        ("ConcatDataset([])", "empty iterable"),
        ("ConcatDataset([stream])", "IterableDataset"),
        ("ConcatDataset([rows])[-8]", "should not exceed dataset length"),
        ("ConcatDataset([rows])[7]", "out of range"),
        ("RandomSampler(rows, 1)", "should be a boolean"),
        ("WeightedRandomSampler([[1.0]], 1)", "1d sequence"),
    ],
)
def test_mistake(mistake, phrase):
    agree(lambda engine: outcome(lambda: eval(mistake, scope_of(engine)), phrase))
