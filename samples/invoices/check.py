"""Rejects an invoice whose lines do not add up, and sends a large one for review."""

from decimal import Decimal

from lxml import etree

from stepwell import Job, Step


def run(job: Job, step: Step) -> None:
    invoice = etree.parse(job.path).getroot()
    total = Decimal(invoice.findtext("total"))
    lines = sum(Decimal(line.get("quantity")) * Decimal(line.get("price")) for line in invoice.iter("line"))
    job.set("customer", invoice.findtext("customer"))
    job.set("total", str(total))

    if lines != total:
        job.fail(f"the lines add up to {lines}, but the total says {total}")
    elif total > step.argument("limit"):
        step.logger.warn(f"{total} is over the limit of {step.argument('limit')}")
        job.send("review")
    else:
        step.logger.info(f"{total} from {job.get('customer')} adds up")
