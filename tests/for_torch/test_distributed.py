"""Two gloo ranks on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("ranks"), Path(__file__).with_name("ranks.py")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen([sys.executable, script, rank, folder], env=environment) for rank in "01"
    ]
    try:
        assert [process.wait(timeout=300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [torch.load(folder / f"{rank}.pt") for rank in "01"]


def test_replicas_stay_equal(ranks):
    torch.testing.assert_close(ranks[0]["at end"], ranks[1]["at end"], rtol=0, atol=0)


def test_frozen_elements_stay_put_and_the_others_move(ranks):
    before, after = ranks[0]["at freeze"], ranks[0]["at end"]
    assert (before["weight"] == after["weight"]).tolist() == [[False] * 4] * 3 + [[True] * 4] * 3
    assert (before["bias"] == after["bias"]).tolist() == [True, False, False, False, False, True]


def test_a_sharded_parameter_is_refused(ranks):
    assert "does not support sharded parameters" in ranks[0]["refusal"]
