import math
import struct
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import InputError, LimitError
from evalkit.core import segments
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import MAX_ID_BYTES, Ids
from evalkit.inputs.decimals import LEAD_BYTES, parse_decimals
from tests.scoring.support import IDS

id_lists = st.lists(st.sampled_from([*IDS, ""]) | st.text(st.characters(min_codepoint=1, codec="utf-8")), max_size=30)


@given(id_lists)
def test_ids_behave_as_their_bytes(texts):
    ids = Ids.from_strings(texts)
    assert ids.tolist() == texts == ids.to_arrow().to_pylist() == list(Ids.from_arrow(ids.to_arrow()))
    assert Ids.concatenate([ids.take(slice(2)), ids.take(slice(None, None, -2))]).tolist() == texts[:2] + texts[::-2]
    for descending in (False, True):
        expected = sorted(range(len(texts)), key=lambda row: texts[row].encode(), reverse=descending)
        assert ids.order(descending=descending).tolist() == expected
    distinct = list(dict.fromkeys(texts))
    assert ids.factorize()[0].tolist() == [distinct.index(text) for text in texts]
    assert ids.equals(ids.take(slice(None, None, -1))).tolist() == list(map(str.__eq__, texts, texts[::-1]))
    assert ids.hashes().tolist() == [Ids.from_strings([text]).hashes()[0] for text in texts]


@pytest.mark.parametrize(
    ("data", "offsets", "cause"),
    [
        (b"ab", [0, 3], "offsets"),
        (b"ab", [0, 2, 1], "offsets"),
        (b"a\0", [0, 2], "NUL"),
        (b"\xc3\xa9", [0, 1, 2], "UTF-8"),
    ],
)
def test_packed_ids_are_checked(data, offsets, cause):
    with pytest.raises(InputError, match=cause):
        Ids.from_packed(data, np.array(offsets))


def test_the_limit_on_an_id():
    texts = ["x" * MAX_ID_BYTES, "y" * (MAX_ID_BYTES // 2 + 1), "z"]
    assert Ids.from_strings(texts).tolist() == texts
    with pytest.raises(LimitError):
        Ids.from_strings(["x" * (MAX_ID_BYTES + 1)])


@given(st.lists(st.lists(st.floats(allow_nan=False) | st.sampled_from([1.0, 1 + 2**-52, 1 + 2**-51, 0.0, -0.0]))))
def test_segments_sort_stably(groups):
    offsets = segments.offsets_of(np.array([len(group) for group in groups], np.int64))
    values = np.array([value for group in groups for value in group], float)
    order = segments.order_descending(values, offsets)
    expected = np.lexsort((-values, segments.segment_of(offsets)))
    assert expected.tolist() == (list(range(len(values))) if order is None else order.tolist())


@given(st.lists(st.lists(st.integers(-3, 4) | st.sampled_from([2**50, -(2**52), 0.5, math.inf]))))
def test_values_sort_within_their_segments(groups):
    offsets = segments.offsets_of(np.array([len(group) for group in groups], np.int64))
    values = np.array([value for group in groups for value in group], float)
    expected = [value for group in groups for value in sorted(group, reverse=True)]
    assert segments.sorted_descending(values, offsets).tolist() == expected


@pytest.mark.parametrize("forced_bits", [0, 2**52 - 1, 2**64 - 1])
@pytest.mark.parametrize("sizes", [[4], [0] * 300 + [1], [3, 0, 64], [3000, 1, 70]])
def test_an_index_finds_what_a_dict_does_however_hashes_clash(monkeypatch, forced_bits, sizes):
    hashes = Ids.hashes
    monkeypatch.setattr(Ids, "hashes", lambda ids: hashes(ids) | np.uint64(forced_bits))
    sizes = [min(size, 200) for size in sizes] if forced_bits == 2**64 - 1 else sizes
    held = [(segment, str(number * 2)) for segment, size in enumerate(sizes) for number in range(size)]
    index = IdIndex(Ids.from_strings([text for _, text in held]), segments.offsets_of(np.array(sizes)))
    sought_in, texts = [len(sizes) - 1, -1, 0], [str(number) for number in range(2 * max(sizes) + 2)]
    rows, found = index.match(Ids.from_strings(texts * 3), np.array(sought_in), np.full(3, len(texts)))
    row_of = {pair: row for row, pair in enumerate(held)}
    expected = [(row, row_of[pair]) for row, pair in enumerate(product(sought_in, texts)) if pair in row_of]
    assert list(zip(rows.tolist(), found.tolist(), strict=True)) == expected


def parsed(texts):
    return parse_decimals(Ids.from_strings(["9" * LEAD_BYTES, *texts]).take(slice(1, None))).tolist()


def bits(values):
    return [None if math.isnan(value) else struct.pack("d", value) for value in values]


def reference(text):
    try:
        return float(text)
    except ValueError:
        return math.nan


@given(st.lists(st.text("0123456789.-+e/:x", min_size=1, max_size=26) | st.floats().map(repr), min_size=1))
def test_any_text_parses_as_float_does(texts):
    assert bits(parsed(texts)) == bits(map(reference, texts))


@pytest.mark.parametrize("length", range(1, 24))
def test_decimals_of_each_length_are_exact(length):
    random = np.random.default_rng(length)
    numbers = ["".join(map(str, row)) for row in random.integers(0, 10, (1500, length)).tolist()]
    numbers += [str(2**power * 10**30 + step)[:length] for power in range(60) for step in (0, -1)]
    points = random.integers(0, length + 1, len(numbers)).tolist()
    texts = [f"{'-' * (point % 2)}{text[:point]}.{text[point:]}" for text, point in zip(numbers, points, strict=True)]
    for group in (texts, numbers, [f"0.000{text}" for text in numbers]):
        assert bits(parsed(group)) == bits(map(float, group))


def test_what_only_python_reads_is_no_number():
    assert bits(parsed(["1_000", "١٢", ".", "-", "1.2.3", "1,5"])) == [None] * 6
