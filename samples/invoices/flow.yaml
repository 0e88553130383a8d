# Try it: cp -r examples in && stepwell run . --until-idle
name: invoices
timezone: Europe/Berlin
elements:
  inbox: {watch: in, pattern: "*.xml", settle: 500ms, to: check}
  check:
    script: check.py
    args: {limit: 10000}
    to: {success: stamp, review: review, error: rejected}
  stamp:
    script: Stamp.java
    before: [working_day.js]
    to: outbox
  outbox: {deliver: out}
  review: {deliver: review}
  rejected: {deliver: rejected}
