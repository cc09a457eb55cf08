"""Whether a model may be handed on: to an export, an inverse, a structure or a board."""

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.warning import coded


def check_trusted(model: DamperModel, allow_untrusted: bool = False) -> None:
    """Refuse a model that carries a warning which withdraws trust. One typed in carries none."""
    causes = [warning for warning in map(coded, model.warnings) if warning.withdraws_trust]
    if causes and not allow_untrusted:
        raise InputError(
            f"This {model.name} model is not trusted. ",
            causes[0],
            f" `mrdamper predict` can check it; {option('allow_untrusted')} uses it as it is.",
        )
