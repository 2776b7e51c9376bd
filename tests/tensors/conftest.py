import pytest
import torch

import minigrad


@pytest.fixture(autouse=True)
def restore_global_settings():
    yield
    for engine in (torch, minigrad):
        engine.set_default_dtype(engine.float32)
        engine.set_printoptions(profile="default")
