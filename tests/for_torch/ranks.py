"""One of two gloo ranks: `python ranks.py RANK FOLDER`. It saves what it saw to FOLDER."""

import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

from minigrad import for_torch


def train(rank):
    torch.manual_seed(rank)  # different weights, which DDP replaces, and different data
    layer = nn.Linear(4, 6)
    model = nn.parallel.DistributedDataParallel(layer, gradient_as_bucket_view=True)
    optimizer = for_torch.AdamW(model.parameters(), lr=0.1)
    for step in range(8):
        if step == 3:
            optimizer.freeze(layer.weight[3:])
            optimizer.freeze(layer.bias, [0, 5])
            at_freeze = {name: value.clone() for name, value in layer.state_dict().items()}
        optimizer.zero_grad()
        model(torch.randn(5, 4)).square().mean().backward()
        optimizer.step()
    return {"at freeze": at_freeze, "at end": layer.state_dict()}


def refusal_of_a_sharded_parameter():
    sharded = distribute_tensor(torch.ones(4, 2), init_device_mesh("cpu", (2,)), [Shard(0)])
    try:
        for_torch.Adam([nn.Parameter(sharded)])
    except NotImplementedError as error:
        return str(error)
    return "accepted"


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=2, timeout=timedelta(seconds=200)
    )
    seen = train(rank) | {"refusal": refusal_of_a_sharded_parameter()}
    torch.save(seen, folder / f"{rank}.pt")
    distributed.barrier()
    distributed.destroy_process_group()
