import json
from datetime import date, time

import pytest

from monitor.errors import UserError
from tests.files.shapes import causes, column, workbook


def dated(*dates):
    return "date;quality\n" + "".join(f"{text};4\n" for text in dates)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T15:30:00Z",
        "2026-03-14T15:30:00.000",
        "2026-03-14 15:30",
        "2026-03-14 21:00:00+05:30",
        "2026-03-14T10:30:00-0500",
        "2026-03-14 15:30:00 UTC",
        "2026-03-14 16:30:00 +01",
        "2026/3/14 15:30",
        "14/03/2026 15:30",
        "14.03.2026, 15:30:00",
        "14-03-26 15:30",
        "3/14/2026 3:30 PM",
        "3/14/26 3:30:00 p.m.",
        "14 Mar 2026 15:30",
        "14-Mar-26 15:30",
        "March 14th, 2026 at 3:30pm",
        "Sat, 14 Mar 2026 15:30:00 GMT",
        "Sat Mar 14 2026 17:30:00 GMT+0200",
        "Sat Mar 14 15:30:00 2026",
        "20260314153000",
        "1773502200",
        "1773502200000",
        "1773502200000000000",
        "46095.6458333333",
        "46095,6458333333",
    ],
)
def test_common_spellings_of_a_time_are_one_instant(read, text):
    assert column(read(dated(text)), "timestamp") == ["2026-03-14 15:30:00"]


@pytest.mark.parametrize("value", ["2026-03-04", "04.03.2026", "4 March 2026", 20260304, 46085])
def test_a_plain_date_is_midnight_in_utc(read, value):
    for content in (dated(value), json.dumps([{"date": value, "quality": 4}])):
        assert column(read(content), "timestamp") == ["2026-03-04 00:00:00"]


@pytest.mark.parametrize(
    "text",
    ["17", "March 2026", "14 March", "2026-02-30", "13/13/2026", "soon", "4 Mar 2026 9:30 EST"],
)
def test_what_is_not_a_whole_date_is_never_completed(read, text):
    assert f"timestamp '{text}' is not a date" in causes(read(dated("2026-03-01", text)))[3]


def test_one_clear_date_settles_the_order_for_its_column(read):
    assert column(read(dated("03/04/2026", "13/04/2026")), "timestamp")[0][:10] == "2026-04-03"
    assert column(read(dated("03/04/2026", "04/13/2026")), "timestamp")[0][:10] == "2026-03-04"


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["03/03/2026", "03/04/2026"], "line 3: '03/04/2026' may start with the day or the month"),
        (["13/04/2026", "04/14/2026"], "line 2: .* starts with the day, but line 3"),
        (["26-03-04 09:00:00", "26-03-05 09:00:00"], "may start or end with its year"),
    ],
)
def test_ambiguous_dates_name_the_line_and_the_flag(read, dates, cause):
    with pytest.raises(UserError, match=f"{cause}.*--date-order"):
        read(dated(*dates))


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2005-04-03"), ("mdy", "2005-03-04"), ("ymd", "2003-04-05")]
)
def test_the_flag_settles_the_order(read, order, day):
    assert column(read(dated("03/04/05"), date_order=order), "timestamp")[0][:10] == day


def test_a_time_column_joins_the_date_column(read):
    sheet = [["Date", "Time", "Quality"], [date(2026, 3, 14), time(15, 30), 4]]
    for content in ("Date,Time,Quality\n14/03/2026,3:30 PM,4\n", workbook({"S": sheet})):
        assert column(read(content), "timestamp") == ["2026-03-14 15:30:00"]
    assert read("date,time,quality\n2026-03-14,1.5,4\n").ignored_columns == ["time"]
