"""The regressor that some settings ask for."""

from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.paper import PaperRegressor
from mrdamper.estimators.physical import PhysicalRegressor
from mrdamper.estimators.regressor import Regressor
from mrdamper.estimators.settings import EstimatorSettings

_REGRESSORS: dict[str, type[Regressor]] = {"paper": PaperRegressor, "physical": PhysicalRegressor}


def regressor_for(settings: EstimatorSettings, front: FrontEnd) -> Regressor:
    return _REGRESSORS[settings.regressor](settings, front)
