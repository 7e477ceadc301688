"""Leave the caller's environment variables as they were."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def keeping_environment() -> Iterator[None]:
    """Workers take their variables from this process, and torch and scikit-learn set some as they load."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})
