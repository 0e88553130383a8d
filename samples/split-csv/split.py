"""Splits a CSV file into one for each customer. If any row is wrong, nothing is sent."""

import csv
import re
from collections import defaultdict
from unicodedata import normalize

from stepwell import Job, Step


def run(job: Job, step: Step) -> None:
    column = step.argument("column")
    groups: dict[str, list[list[str]]] = defaultdict(list)
    with open(job.path, encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        reader = csv.reader(file, delimiter=delimiter, strict=True)
        header = next(reader, [])
        titles = [title.strip().lower() for title in header]
        if column not in titles:
            return job.fail(f"{job.name} has no column '{column}' in its first line")
        position = titles.index(column)
        for row in (row for row in reader if "".join(row).strip()):
            if len(row) != len(header) or not row[position].strip():
                return job.fail(f"{job.name}:{reader.line_num}: expected {len(header)} fields, with a {column}")
            groups[normalize("NFC", row[position].strip())].append(row)

    for customer, rows in groups.items():
        label = re.sub(r"\W+", "-", customer)[:60]
        path = job.create_path_with_name(f"{job.name_proper}-{label}.csv")
        with open(path, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([header, *rows])
        job.set("customer", customer)  # each send takes the variables of its moment
        job.send("success", path)
    return None if groups else job.fail(f"{job.name} has no rows")
