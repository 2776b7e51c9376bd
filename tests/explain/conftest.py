import importlib

import pytest


@pytest.fixture(params=["minigrad", "torch"])
def either(request):
    """Each engine in turn, seeded."""
    engine = importlib.import_module(request.param)
    engine.manual_seed(0)
    return engine
