"""Writes the note that starts the month's closing."""

from stepwell import Job, Step


def run(job: Job, step: Step) -> None:
    path = job.create_path_with_name(f"closing-{step.now:%Y-%m}.txt")
    step.write_text(path, f"Closed on {step.now:%Y-%m-%d}\n")
    job.send("success", path)
