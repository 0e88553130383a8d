"""Writes the order's number into the PDF's XMP, and names the file for the press that suits its quantity."""

DIGITAL_UP_TO = 500


def run(job, step):
    order = job.get_dataset("Order")
    number = order.eval_to_string("/order/@number")

    xmp = job.get_embedded_dataset(True)
    xmp.set_string("dc:identifier", None, number)
    xmp.finish_writing()

    press = "digital" if order.eval_to_number("/order/quantity") <= DIGITAL_UP_TO else "offset"
    job.send_to_filter(name=f"{number}-{job.name_proper}-{press}.pdf")
