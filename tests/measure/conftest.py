import pytest

from tests.measure.robots import make_robot


@pytest.fixture
def arm(tmp_path):
    """The planar arm. Its files are robot.toml and toy.urdf in `tmp_path`."""
    return make_robot(tmp_path)
