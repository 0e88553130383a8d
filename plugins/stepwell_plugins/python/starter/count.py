from stepwell import Job, Step


def run(job: Job, step: Step) -> None:
    """Count the words of a text file. One with too few is rejected."""
    words = len(job.read_text().split())
    job.set("words", words)
    step.logger.info(f"{job.name} has {words} words")
    if words < step.argument("least", 1):
        job.fail("too few words")
