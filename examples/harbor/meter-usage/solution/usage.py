import csv
import json
from collections import defaultdict
from datetime import datetime
from itertools import pairwise
from pathlib import Path

LITRES = {"L": 1, "m3": 1000}


def read_readings():
    by_meter = defaultdict(dict)
    with Path("data/readings.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, delimiter=";"):
            if row["value"].strip() and row["status"] != "void":
                day = datetime.strptime(row["read_on"], "%d.%m.%Y")
                by_meter[row["meter"].strip().upper()][day] = int(row["value"])
    return by_meter


def main():
    readings, used = read_readings(), defaultdict(int)
    for meter in json.loads(Path("data/meters.json").read_text("utf-8"))["meters"]:
        values = [value for _, value in sorted(readings[meter["id"].strip().upper()].items())]
        units = sum((later - earlier) % 10 ** meter["digits"] for earlier, later in pairwise(values))
        used[meter["building"]] += units * LITRES[meter["unit"]]
    with Path("usage.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["building", "litres"])
        writer.writerows(sorted(used.items(), key=lambda item: (-item[1], item[0])))


if __name__ == "__main__":
    main()
