import calendar
import re
from pathlib import Path

import pytest


def dates(log):
    return re.findall(Path("dates.regex").read_text().strip(), log, re.MULTILINE)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[WARN] 2044-07-19", ["2044-07-19"]),
        ("[ERROR]2044/07/19 down", ["2044/07/19"]),
        ("[warn] 2044-07-19", []),
        (" [WARN] 2044-07-19", []),
        ("[INFO] [ERROR] 2044-07-19", []),
        ("[WARN] 2044-07/19 2044/07-19", []),
        ("[WARN] 1999-12-31 2100-01-01 2000-01-01", ["2000-01-01"]),
        ("[WARN] v2044-07-19 12044-07-19 _2044-07-19 -2044-07-19 /2044-07-19", []),
        ("[WARN] 2044-07-19x 2044-07-190 2044-07-19_ 2044-07-19-1 2044/07/19/a", []),
        ("[WARN] 2044-07-19Tx 2044-07-19T 2044-07-20T0", ["2044-07-20"]),
        ("[WARN] (2044-07-19).", ["2044-07-19"]),
        ('[WARN] "2044-07-19" and "2044-07-20"', []),
        ('[WARN] "a" 2044-07-19 "b"', ["2044-07-19"]),
        ('[WARN] "open 2044-07-19', []),
        ('[WARN] 2044-07-19 "open', ["2044-07-19"]),
        ('[WARN] "ticket #7" 2044-07-19', ["2044-07-19"]),
        ("[WARN] ticket #7 2044-07-19", []),
        ("[WARN] 2044-04-31 2044-04-30 2044-04-29", ["2044-04-30"]),
    ],
)
def test_one_line(line, expected):
    assert dates(line + "\n") == expected


def test_lines_do_not_affect_each_other():
    log = '[WARN] none\n2044-07-18\n[WARN] "open\n[ERROR] 2044-07-19 " # x\n[WARN] 2044-07-20'
    assert dates(log) == ["2044-07-19", "2044-07-20"]


def test_only_days_that_exist():
    days = [(y, m, d) for y in range(2000, 2100) for m in range(14) for d in (0, 1, 19, 28, 29, 30, 31, 32)]
    real = [(y, m, d) for y, m, d in days if 1 <= m <= 12 and 1 <= d <= calendar.monthrange(y, m)[1]]
    log = "\n".join("[ERROR] {}-{:02}-{:02}".format(*day) for day in days)
    assert dates(log) == ["{}-{:02}-{:02}".format(*day) for day in real]
