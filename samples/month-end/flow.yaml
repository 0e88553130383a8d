# Try it: stepwell calendar last_working_day.js --year 2027
timezone: Europe/Berlin
elements:
  evening: {schedule: "0 18 * * *", to: closing}
  closing:
    script: closing.py
    before: [last_working_day.js]
    to: {success: outbox, skipped: not-today}
  outbox: {deliver: out}
  not-today: {deliver: out}  # a job with no payload leaves no file
