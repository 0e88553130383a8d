"""Topics of the marks that both the host and the commands know."""

HALT = "halt"  # why an element is stopped until an operator resumes it
TIMED_HALT = "timed halt"  # an element was stopped for a time, which ends early when `resume` clears this
PAUSED = "paused by an operator"  # the reason of a halt that is no fault
PROBLEM = "problem"  # what keeps an element, or with no element a flow, from working; the host clears it
ASSUMPTION = "assumption"  # what an element has learnt about the machine; `resume` clears it
PLANNED = "planned"  # the time of an element's next start, where only the running host can know it
# The workers of pools that a running host hears, under no flow and no element. Each is a JSON object with
# name, pool, slots, busy (how many of the slots), version and since (seconds since the epoch).
WORKERS = "workers"
