import pytest
from botorch.models import ModelListGP

from tests.unit.acquisition.helpers import TRAIN_Y, build_gp


@pytest.fixture(params=["multi-output", "list"])
def model(request):
    if request.param == "multi-output":
        return build_gp()
    return ModelListGP(*map(build_gp, TRAIN_Y.split(1, 1)))
