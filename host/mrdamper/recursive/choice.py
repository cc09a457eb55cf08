"""The regressor that some settings ask for."""

from mrdamper.recursive.front_end import FrontEnd
from mrdamper.recursive.paper import PaperRegressor
from mrdamper.recursive.physical import PhysicalRegressor
from mrdamper.recursive.regressor import Regressor
from mrdamper.recursive.settings import EstimatorSettings

_REGRESSORS: dict[str, type[Regressor]] = {"paper": PaperRegressor, "physical": PhysicalRegressor}


def regressor_for(settings: EstimatorSettings, front: FrontEnd) -> Regressor:
    return _REGRESSORS[settings.regressor](settings, front)
