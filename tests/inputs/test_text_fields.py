"""The shortcuts for tidy blocks must give what `str.split` gives, wherever one line departs from the others."""

import itertools

import pytest

from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats.trec import RUN, TrecTable

LINES = 200
DEPARTURES = {
    "tag": "q1 Q0 d 1 0.5 systen",
    "longer tag": "q1 Q0 d 1 0.5 system2",
    "shorter tag": "q1 Q0 d 1 0.5 ystem",
    "query": "q2 Q0 d 1 0.5 system",
    "longer query": "q11 Q0 d 1 0.5 system",
    "comment": "#1 Q0 d 1 0.5 system",
    "indent": " q1 Q0 d 1 0.5 system",
    "padding": "q1  Q0\td 1 0.5 system ",
    "blank": "",
}


def read(tmp_path, lines, ending):
    (path := tmp_path / "run.txt").write_bytes(ending.join(lines).encode())
    (piece,) = TrecTable(InputFile(path), RUN).pieces(["1", "6"])
    return piece()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("place", [0, 1, 63, 64, 100, LINES - 2, LINES - 1])
@pytest.mark.parametrize("departure", DEPARTURES)
def test_one_line_that_departs_is_seen(tmp_path, departure, place, ending):
    lines = [f"q1 Q0 d{number} {number} 0.5 system" for number in range(LINES)]
    lines[place] = DEPARTURES[departure]
    rows = read(tmp_path, lines, ending)
    cells = [line.split() for line in lines if line and not line.startswith("#")]
    for column in (1, 3, 6):
        stretches = [(text, len(list(group))) for text, group in itertools.groupby(row[column - 1] for row in cells)]
        ids, offsets = rows.stretches(str(column))
        assert list(zip(ids, (offsets[1:] - offsets[:-1]).tolist(), strict=True)) == stretches


@pytest.mark.parametrize("place", [0, 70, LINES - 2])
def test_a_field_on_the_wrong_line_is_refused(tmp_path, place):
    lines = ["q1 Q0 d 1 0.5 system"] * LINES
    lines[place : place + 2] = ["q1 Q0 d 1 0.5", "system q1 Q0 d 1 0.5 system"]
    with pytest.raises(InputError, match=f"line {place + 1} has 5 columns"):
        read(tmp_path, lines, "\n")
