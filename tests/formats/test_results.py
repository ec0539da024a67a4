import json

from tests.formats.examples import V1, recorded
from tests.support.commands import succeeds
from toolkit.selection.report import comparison_page


def test_benchmark_results_compare_as_they_did():
    assert succeeds("bench", "--compare", V1 / "bench.json", V1 / "bench.json") == recorded("bench")


def test_selection_results_still_make_their_page():
    def with_counts_as_numbers(table):
        return {int(key) if key.isdigit() else key: value for key, value in table.items()}

    study = json.loads((V1 / "selection.json").read_bytes(), object_hook=with_counts_as_numbers)
    page = comparison_page(study).decode()
    rows = [line.split() for line in recorded("selection").splitlines()[1:]]
    assert len(rows) == 11
    for _, _, method, accuracy, *_ in rows:
        assert method in page
        assert f"{100 * float(accuracy):.2f}" in page
