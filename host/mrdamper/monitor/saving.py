"""Saves the model that the board has learnt."""

from pathlib import Path

from mrdamper.device.block import Block
from mrdamper.errors import InputError
from mrdamper.models.model_file import save_model
from mrdamper.monitor import forms
from mrdamper.monitor.scene import Fields
from mrdamper.recursive.learnt import model_from_state


def save_learnt_model(block: Block | None, folder: Path, fields: Fields) -> str:
    """As it was at `block`. Returns the file's name, and any doubts about the model."""
    path = forms.new_file(folder, fields, "model", ".json")
    if block is None or block.snapshot is None or block.front_end is None:
        raise InputError("The board has not learnt a model yet. Move the damper first.")
    model = model_from_state(
        block.snapshot.state, block.settings, block.front_end, block.drive_unit
    )
    save_model(model, path)
    return " ".join([f"Saved {path.name}.", *model.warnings])
