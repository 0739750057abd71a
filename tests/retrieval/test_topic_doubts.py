"""Topics and documents that could lose an id or some text."""

import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs.markup import plain
from evalkit.retrieval.collections.queries import read_queries


def test_queries_that_keep_their_zeros_are_not_left_out(write):
    topics = write("topics", "<top><num>099<title>a</top><top><num>100<title>b</top>")
    run, qrels = {"099": ["a"], "100": ["b"]}, {"099": {"a"}, "100": {"a"}}
    with pytest.raises(InputError, match="99 is 099"):
        evalkit.score(run, qrels, "RR", queries=topics)
    with pytest.raises(InputError, match="99 is 099"):
        evalkit.fuse({"one": run, "two": run}, queries=topics)
    assert evalkit.score(run, qrels, "RR", queries=write("ids", "099\n100\n")).summary == {"RR": 0.5}


def test_a_colon_before_the_comma_is_part_of_an_id(write):
    assert read_queries(write("queries", "c1:t1,plum jam\nc2:t1,apple pie\n")).ids.tolist() == ["c1:t1", "c2:t1"]


def test_a_text_in_another_field_is_not_lost(write):
    topics = write("topics", "<top><num>MB001<title>plum</top>\n<top><num>MB051<query>apple</top>")
    with pytest.raises(InputError, match=r"line 2.*title\+query"):
        read_queries(topics)
    assert [text.strip() for text in read_queries(topics, "title+query").texts.to_pylist()] == ["plum", "apple"]


def test_clef_calls_the_number_an_identifier(write):
    topics = write("topics", "<topic><identifier>10.2452/451-AH</identifier><title>plum</title></topic>")
    assert read_queries(topics).ids.tolist() == ["10.2452/451-AH"]


def test_prose_between_two_signs_is_no_tag():
    prose = "if x<y then the jam sets, and when y>z it runs"
    assert plain(f"<td nowrap><a href=x title='a b c d'>{prose}</a><br/></td>") == prose


def test_shifted_grades_do_not_pass_for_antique():
    with pytest.raises(InputError, match="has the grade 0"):
        evalkit.score({"q": ["a"]}, {"q": {"a": 2, "b": 0, "c": 3}}, "RR", convention="antique")
