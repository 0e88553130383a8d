"""A rewrite of live/last_working_day.js, for `stepwell calendar --against`."""

from datetime import timedelta


def before(job, step):
    today = step.now
    next_working_day = today + timedelta(3 if today.weekday() == 4 else 1)
    return today.weekday() < 5 and next_working_day.month != today.month
