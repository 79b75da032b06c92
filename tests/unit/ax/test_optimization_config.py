import pytest
from ax.exceptions.core import UnsupportedError, UserInputError

from tests.helpers import build_client


def test_optimization_config_several_objectives_raises_before_any_trial():
    client = build_client(objective="f, -h")
    with pytest.raises(UnsupportedError, match="several objectives"):
        client.get_next_trials(1)
    assert not client._experiment.trials


@pytest.mark.parametrize("options", [{"hard": ["h"]}, {"weights": {"g": "h"}}])
def test_outcome_layout_unknown_name_raises(options):
    with pytest.raises(UserInputError, match=r"expected names in .*received \['h'\]"):
        build_client(**options).get_next_trials(1)
