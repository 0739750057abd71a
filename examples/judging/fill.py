"""Stand in for people: `python fill.py SHEET QRELS` fills in a sheet's blank grades from judgments that exist."""

import csv
import sys

import evalkit

path, qrels = sys.argv[1], evalkit.load_qrels(sys.argv[2]).to_dict()
with open(path, newline="", encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))
for row in rows:
    row["grade"] = row["grade"] or int(qrels[row["query"].strip()].get(row["doc"].strip(), 0))
with open(path, "w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
