import pytest
from translation import Run


@pytest.fixture
def train(tmp_path):
    return lambda settings, env=None: Run(tmp_path, settings, env)
