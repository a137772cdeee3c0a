from datetime import date

import pytest

from facenis import InputError
from facenis.core.dates import is_day_first, parse_date


@pytest.mark.parametrize(
    "text",
    [
        *("2099-06-30", "2099/6/30", "20990630", "30.06.2099", "6/30/2099", "30-Jun-2099"),
        *("June 30th, 2099", "Tuesday, 30 June 2099", "2099-06-30T23:30:00-05:00", "2099年6月30日"),
    ],
)
def test_any_spelling_of_one_day_is_taken(text):
    assert parse_date(text) == date(2099, 6, 30)


@pytest.mark.parametrize("text", ["2030-02-01", "1 Feb 2030", "01/02/2030"])
def test_day_first_changes_only_what_is_in_doubt(text):
    assert parse_date(text, day_first=True) == date(2030, 2, 1)


@pytest.mark.parametrize(
    "text",
    [
        *("01/02/2030", "1.2.2030", "Fri 01/02/2030", "30/06/27", "June 2030", "30 June", "2030"),
        *("Monday June 2030", "31/02/2030", "2030-13-01", "47664", "soon", "", "9" * 99),
    ],
)
def test_what_is_not_exactly_one_day_is_refused(text):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        parse_date(text)


def test_other_dates_show_the_order_unless_they_disagree():
    assert is_day_first(["01/02/2030", "30/06/2030", ""]) is True
    assert is_day_first(["6/30/2030"]) is False
    assert is_day_first(["6/30/2030", "30/06/2030"]) is is_day_first(["2030-06-30"]) is None
