import csv
import io

from sonomap.imaging.formats.tables import csv_text, result_row
from sonomap.imaging.results import Result


def test_text_stays_text_and_numbers_stay_numbers():
    rows = [{"a": "=1+1", "b": -2.5}, {"c": " @x", "a": 'x;"y"\nz'}, {"a": "-3", "b": None}]
    assert list(csv.reader(io.StringIO(csv_text(rows)))) == [
        ["a", "b", "c"],
        ["'=1+1", "-2.5", ""],
        ['x;"y"\nz', "", "' @x"],
        ["'-3", "", ""],
    ]
    assert '"x;=1"' in csv_text([{"a": "x;=1"}])


def test_a_results_row(scan):
    figures = {"proportions": {"1": 0.25}, "measurements": {"length_mm": 38.0}}
    row = result_row(Result(analysis="tendon", scan=scan.info, params={}, **figures))
    assert (row["proportion_1"], row["length_mm"], row["verdict"]) == (0.25, 38.0, None)
