"""Renames PDFs as their XML ticket says. Ticket and files may come in any order; each waits for the rest."""

from lxml import etree

from stepwell import Job, Step


def new_names(ticket: Job) -> dict[str, str]:
    order = etree.parse(ticket.path).getroot()
    return {file.attrib["name"]: f"{order.attrib['number']}-{file.attrib['part']}.pdf" for file in order.iter("file")}


def run(job: Job, step: Step) -> None:
    if job.get("waited"):
        job.unset("waited")  # so that it waits afresh if it is retried
        return job.fail("its order is still not complete")
    if job.is_type("xml"):
        job.set("names", new_names(job))

    present = [*step.held_jobs(), job]
    files = {each.name: each for each in present}
    for ticket in present:
        names = ticket.get("names")
        if names and names.keys() <= files.keys():
            for old, new in names.items():
                files[old].send("success", name=new)
            return ticket.send("ticket")

    job.set("waited", True)
    return job.hold(step.argument("patience"))
