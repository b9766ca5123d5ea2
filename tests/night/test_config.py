import pytest

from tenet.errors import ConfigError
from tenet.night.config import night_table, with_preferences
from tenet.store.preferences import RepositoryPreferences


def test_an_untidy_table_is_read_and_an_admins_settings_win():
    table = night_table(
        b'\xef\xbb\xbf[Night]\r\nBudget_USD = " $7"\r\ntimezone = "america/new york"\r\n'
    )
    found = with_preferences(table, RepositoryPreferences(schedule="0 4 * * *"))
    assert (found.budget_usd, found.timezone, found.schedule) == (
        7,
        "America/New_York",
        "0 4 * * *",
    )
    assert with_preferences(table, RepositoryPreferences(paused=True)).schedule == "off"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("budget = 1", "Did you mean budget_usd"),
        ("budget_usd = -1", "greater than or equal to 0"),
        ('schedule = "2am"', "cron line"),
        ('schedule = "0 2 31 2 *"', "comes due"),
        ('timezone = "Berlin"', "not a time zone"),
    ],
)
def test_a_fault_is_named(line, said):
    with pytest.raises(ConfigError, match=said):
        night_table(f"[night]\n{line}".encode())
