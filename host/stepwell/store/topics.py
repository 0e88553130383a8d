"""Topics of the marks that both the host and the commands know."""

HALT = "halt"  # why an element is stopped until an operator resumes it
PROBLEM = "problem"  # what keeps an element, or with no element a flow, from working; the host clears it
ASSUMPTION = "assumption"  # what an element has learnt about the machine; `resume` clears it
