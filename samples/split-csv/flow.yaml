# Try it: stepwell try split.py --file examples/orders.csv --arg column=customer
elements:
  inbox: {watch: in, pattern: "*.csv", to: split}
  split:
    script: split.py
    args: {column: customer}
    to: {success: outbox, error: rejected}
  outbox: {deliver: out}
  rejected: {deliver: rejected}
