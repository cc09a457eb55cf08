import pytest

from tests.pico.conftest import blank_flash  # noqa: F401
from tests.structures.systems import EXAMPLE


@pytest.fixture
def edited(tmp_path):
    def written(old="", new="", source=EXAMPLE):
        text = source.read_text("utf-8").replace(
            "time_scale = 0.2", "time_scale = 0.2\nseconds = 1"
        )
        assert old in text
        (tmp_path / "system.toml").write_text(text.replace(old, new), encoding="utf-8")
        return tmp_path / "system.toml"

    return written
