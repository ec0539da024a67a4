"""The phone's own reckoning agrees with the station's."""

import random

import pytest

from device_runtime.counting.tally_counter import tally_by_eye
from device_runtime.counting.thick_film import judge_thick_film, target_by_eye
from device_runtime.counting.thin_film import Settings

pytestmark = pytest.mark.browser


def drawn_count(rng):
    """Fields of parasites and white cells, in whose later ones the white cells may go uncounted."""
    parasites, white, counted = (
        rng.choice([0, 0, 1, 8, 90]),
        rng.choice([2, 12, 30]),
        rng.choice([4, 8, 99]),
    )
    fields = [
        "p" * rng.randint(0, parasites) + "w" * rng.randint(0, white) * (number < counted)
        for number in range(rng.randint(0, 99))
    ]
    return "f".join(fields) + "".join(rng.choices("gmuu", k=rng.choice([0, 0, 0, 2])))


def test_the_phone_knows_what_is_left_to_count_and_its_plurals(counting):
    rng = random.Random(0)
    counts = [(drawn_count(rng), rng.choice([10, 100, 400])) for _ in range(400)]
    results = [judge_thick_film(tally_by_eye(x), Settings(exclude_per_ul=aim)) for x, aim in counts]
    on_phone = counting.page.evaluate(
        """async counts => {
            const { countKeys } = await import("/static/tally_rules.js");
            return counts.map(([keys, target]) => countKeys(keys, target).whiteCellsLeft);
        }""",
        [(keys, target_by_eye(aim, 8000)) for keys, aim in counts],
    )
    assert on_phone == [0 if x.is_enough else x.target - x.tally.white_cells for x in results]
    assert (
        len({(x.is_enough, x.tally.is_confirmed, x.tally.white.unchecked > 0) for x in results})
        == 8
    )

    worded = """import("/static/films.js").then(({ fieldText }) =>
        [1, 2].map(count => fieldText({ white_cell_count: count })))"""
    assert counting.page.evaluate(worded) == ["1 white cell", "2 white cells"]
