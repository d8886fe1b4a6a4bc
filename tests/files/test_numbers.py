import pytest

from monitor.errors import UserError
from tests.files.shapes import causes, column


@pytest.mark.parametrize(
    ("content", "latencies"),
    [
        ('latency_ms,id\n"1,234.5",a\n"1,234",b\n', [1234.5, 1234]),
        ("latency_ms;id\n1.234,5;a\n1.234;b\n", [1234.5, 1234]),
        ("latency_ms;id\n1\xa0234,5;a\n1'234;b\n", [1234.5, 1234]),
        ("latency_ms;quality\n1.234;4,5\n900;4\n", [1234, 900]),
        ("latency_ms;quality\n1.234;4.5\n900;4\n", [1.234, 900]),
        ("latency_ms,id\n1.234,a\n1e3,b\n", [1.234, 1000]),
        ("latency_ms\n840 ms\n\uff19\uff10\n12,5\n", [840, 90, 12.5]),
    ],
)
def test_a_file_shows_which_decimal_mark_it_uses(read, content, latencies):
    assert column(read(content), "latency") == latencies


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [('id,latency_ms\na,"1,234"\n', 1234, 1.234), ("id;latency_ms\na;1.234\n", 1.234, 1234)],
)
def test_a_mark_that_could_be_either_needs_the_flag(read, content, point, comma):
    with pytest.raises(UserError, match=r"line 2: .*'1.234'.*--decimal"):
        read(content)
    assert column(read(content, decimal="point"), "latency") == [point]
    assert column(read(content, decimal="comma"), "latency") == [comma]


def test_a_score_has_no_thousands(read):
    assert column(read("id;quality\na;4,125\nb;4.125\n"), "quality") == [4.125, 4.125]


def test_a_share_may_be_a_word_or_a_percentage(read):
    events = read("routing_correct,cost\nTRUE,$0.5\nno,1 €\n85%,\n1,\n")
    assert column(events, "routing") == [1, 0, 0.85, 1]
    assert column(events, "cost") == [0.5, 1, None, None]


@pytest.mark.parametrize("text", ["NaN", "inf", "1e999", "true", "about 4", "#DIV/0!", "0_4", "4%"])
def test_what_is_not_a_number_makes_its_row_unusable(read, text):
    events = read(f"quality,cost\n4,1\n{text},1\n")
    assert f"quality '{text}' is not a number" in causes(events)[3]
    assert (len(events.batch), events.missing["quality"]) == (1, 0)


def test_an_empty_score_is_unscored_and_never_zero(read):
    events = read("ticket_id,quality,cost\na,4,\nb,,\nc,N/A,2\n")
    assert column(events, "quality") == [4, None]
    assert (events.unusable, events.unscored, events.missing["quality"]) == ([], 1, 2)


def test_a_stand_in_for_no_score_spares_the_columns_where_it_is_a_value(read):
    events = read(
        "ticket_id,stratum,quality,routing_correct\n0,0,0,0\n1,?,?,1\n", missing=("0", "?")
    )
    assert column(events, "quality") == [None, None]
    assert column(events, "routing") == [0, 1]
    assert (column(events, "stratum"), column(events, "ticket_id")) == (["0", None], ["0", "1"])


def test_a_stand_in_may_name_its_field(read):
    events = read("quality,latency_ms\n4,9999\nNaN,5\n", missing=("latency=9999.0", "nan"))
    assert (column(events, "quality"), column(events, "latency")) == ([4, None], [None, 5])


def test_a_scale_maps_its_ends_to_those_of_the_measure(read):
    events = read("quality\n0\n0.5\n1\n-1\n1.5\n", scales={"quality": (0, 1)}, missing=("-1",))
    assert column(events, "quality") == [1, 3, 5]
    assert causes(events) == {6: "quality must be from 0 to 1, not 1.5"}
    assert column(read("quality\n1\n6\n", scales={"quality": (6, 1)}), "quality") == [5, 1]


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("quality\n0.2\n1\n", "--scale 0:1$"),
        ("quality\n0\n1\n1\n", "--scale 0:1$"),
        ("quality\n3\n8\n9\n10\n-1\n", "--scale 1:10 --missing -1$"),
        ("routing_correct\n85\n87\n89\n", "--scale routing_correct=0:100$"),
    ],
)
def test_scores_on_another_scale_are_refused_with_the_flag_that_fits(read, content, flags):
    with pytest.raises(UserError, match=flags):
        read(content)


def test_one_value_out_of_range_suggests_that_it_stands_for_none(read):
    events = read("quality\n4\n0\n5\n0\n")
    assert list(causes(events)) == [3, 5]
    assert any(note.endswith("pass --missing 0") for note in events.notes)


def test_only_a_bounded_measure_has_a_scale(read):
    with pytest.raises(UserError, match="latency_ms is not a measure with a min and a max"):
        read("latency_ms\n4\n", scales={"latency": (0, 1)})
