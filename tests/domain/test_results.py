import pytest

from dsagent_jupyter.domain.results import Result


@pytest.mark.parametrize(
    ("ours", "theirs", "agree"),
    [
        ([[0.1 + 0.2]], [[0.3]], True),
        ([[0.25]], [[25.0]], True),
        ([[2.0]], [[200.0]], False),
        ([[61]], [[62]], False),
        ([[12_345_678]], [[12_345_679]], False),
        ([[" yes"]], [["yes", 7]], True),
        ([[True]], [[1]], True),
        ([[True, 3.5, 2.5]], [[3.5, 2.5]], True),
        ([[True, 3.5, 2.5]], [[True, 9.5, 2.5]], False),
        ([[True, 3.5, 2.5]], [[3.5]], False),
        ([[True, 3.5, 2.5]], [[1]], False),
        ([["a", 1], ["b", 2]], [["b", 2], ["a", 1]], True),
        ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]], False),
        ([["a", 1], ["b", 2]], [["b", 2], [None, 7], ["a", 1]], True),
        ([["a", 1.5], ["b", 2.5]], [[True, 2.5, 1.5]], True),
        ([["a", 1.5], ["b", 2.5]], [[True, 2.5, 9.5]], False),
        ([["a"], ["b"]], [["b"], ["a"]], False),
        ([["a"]], [["a"], ["b"]], False),
        ([[5]], [["x", 5, 6, 7, 8]], False),
    ],
)
def test_results_agree_by_their_values(ours, theirs, agree):
    one, other = (Result("table", rows, len(rows)) for rows in (ours, theirs))
    assert one.agrees_with(other) == other.agrees_with(one) == agree
