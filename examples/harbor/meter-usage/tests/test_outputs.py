import csv
import json
import subprocess
import sys
from pathlib import Path


def rows(folder):
    with (folder / "usage.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def run_on(folder, meters, readings):
    (folder / "data").mkdir()
    records = [dict(zip(("id", "building", "unit", "digits"), meter, strict=True)) for meter in meters]
    (folder / "data/meters.json").write_text(json.dumps({"site": "Test", "meters": records}))
    (folder / "data/readings.csv").write_text("\n".join(["read_on;meter;value;status", *readings]) + "\n")
    subprocess.run([sys.executable, Path.cwd() / "usage.py"], cwd=folder, check=True, timeout=20)
    return rows(folder)[1:]


def test_the_report_on_the_real_files():
    assert rows(Path.cwd()) == [
        ["building", "litres"],
        ["Laundry", "61000"],
        ["Hall, east wing", "23470"],
        ["Greenhouse", "1630"],
        ["Boathouse", "0"],
        ["Workshop", "0"],
    ]


def test_a_meter_can_roll_over_again_and_again(tmp_path):
    readings = [f"0{day}.01.2040;K;{value};ok" for day, value in enumerate((90, 10, 95, 5, 5), 1)]
    assert run_on(tmp_path, [("K", "Kiln", "L", 2)], readings) == [["Kiln", "115"]]


def test_dates_are_ordered_by_the_calendar(tmp_path):
    readings = ["02.01.2041;K;30;ok", "30.11.2040;K;10;ok", "01.12.2040;K;20;ok"]
    assert run_on(tmp_path, [("K", "Kiln", "m3", 4)], readings) == [["Kiln", "20000"]]


def test_a_void_or_blank_reading_replaces_nothing(tmp_path):
    readings = ["01.01.2040;K;0;ok", "02.01.2040;K;9;ok", "02.01.2040;k ;7;estimated"]
    readings += ["02.01.2040;K;50;void", "02.01.2040;K;;ok"]
    assert run_on(tmp_path, [("K", "Kiln", "L", 4)], readings) == [["Kiln", "7"]]
