"""Programs on which a careless lowering is silently wrong."""

import pytest

from fuzz import trials
from idioms import HARD_SHAPES
from running import Refused, assert_converts, convert
from tf2migrate.plan.plan import Style


@pytest.mark.parametrize(
    "style", [pytest.param(Style.NAMES, marks=pytest.mark.release), Style.PARAMETERS]
)
@pytest.mark.parametrize("name", HARD_SHAPES)
def test_prints_the_same(name, style):
    with trials.polished_up_to(style):
        assert_converts(HARD_SHAPES[name])


def test_a_branch_cannot_compute_a_random_loss_again():
    noisy = HARD_SHAPES["train_in_cond"].replace("x * u", "x * u * tf.random_normal([])")
    with pytest.raises(Refused, match="Compute the gradients before the branch"):
        convert(noisy)
