"""The regressor that some settings ask for."""

from mrdamper.recursive.front_end import FrontEnd
from mrdamper.recursive.paper import PaperRegressor
from mrdamper.recursive.regressor import Regressor
from mrdamper.recursive.settings import EstimatorSettings


def regressor_for(settings: EstimatorSettings, front: FrontEnd) -> Regressor:
    return PaperRegressor(settings, front)
