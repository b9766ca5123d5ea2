import pytest

from tenet.config.amounts import parse_dollars


@pytest.mark.parametrize(
    "value", [5, 5.0, "5.", " $5 ", "$ 5.00", "5$", "5 USD", "US$5", "us 5", "+5", "0.5e1"]
)
def test_dollars_are_read_as_people_write_them(value):
    assert parse_dollars(value) == 5


@pytest.mark.parametrize(
    "value", [-1, "nan", "inf", "1e999", "1000000000", "1,50", "€5", "5 5", "$", "", True, [5]]
)
def test_what_is_no_amount_is_refused(value):
    with pytest.raises(ValueError, match="should be US dollars"):
        parse_dollars(value)
