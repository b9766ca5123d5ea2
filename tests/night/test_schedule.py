from datetime import UTC, datetime

import pytest

from tenet.night.config import next_after


@pytest.mark.parametrize(
    ("cron", "zone", "start", "expected"),
    [
        # 02:00 and 02:30 never come on 14 March, and 01:30 comes twice on 7 November.
        (
            "0 2 * * *",
            "America/New_York",
            "03-13 00:00",
            ["03-13 07:00", "03-14 07:00", "03-15 06:00"],
        ),
        ("30 2 * * *", "America/New_York", "03-14 00:00", ["03-14 07:00", "03-15 06:30"]),
        ("30 1 * * *", "America/New_York", "11-06 12:00", ["11-07 05:30", "11-08 06:30"]),
        ("30 1 * * *", "America/New_York", "11-07 06:10", ["11-08 06:30"]),
        ("0 2 * * *", "Europe/Berlin", "10-30 12:00", ["10-31 00:00", "11-01 01:00"]),
        ("0 2,3 * * *", "Europe/Berlin", "03-27 12:00", ["03-28 01:00", "03-29 00:00"]),
        ("0 2 * * mon", "Asia/Kolkata", "01-01 00:00", ["01-03 20:30", "01-10 20:30"]),
    ],
)
def test_each_night_is_due_once(cron, zone, start, expected):
    moment, found = datetime.fromisoformat(f"2027-{start}Z").timestamp(), []
    for _ in expected:
        moment = next_after(cron, zone, moment)
        found.append(f"{datetime.fromtimestamp(moment, UTC):%m-%d %H:%M}")
    assert found == expected
