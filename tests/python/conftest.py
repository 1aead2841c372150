import contextlib

import cuwhy._compare
import pytest

with contextlib.suppress(ImportError):
    import torch  # noqa: F401  It brings a newer libstdc++ than the stand-in would load.

import standin


@pytest.fixture(autouse=True, scope="session")
def context():
    standin.run("launch=scale sync")


@pytest.fixture
def hasty(monkeypatch):
    """For tests of the work: three pairs of short blocks."""
    monkeypatch.setattr(cuwhy._compare, "_TIME_LIMITS", ((3, 0.0),))
    monkeypatch.setattr(cuwhy._compare, "_WARM_UP_SECONDS", 1e-9)
    monkeypatch.setattr(cuwhy._compare, "_MOST_CALLS", 5)
