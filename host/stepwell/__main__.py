"""Where the `stepwell` command starts."""

import gc
import sys

WORKER_ENTRY = "stepwell.worker.main:serve"


def main() -> None:
    gc.disable()  # importing makes many objects and no garbage
    if sys.argv[1:2] in (["try"], ["run"], ["calendar"], ["check"], ["simulate"]):
        from stepwell_sandbox.spawn import spawn_ahead

        spawn_ahead(WORKER_ENTRY)  # the first worker starts on another core while we do
    from stepwell import cli

    gc.set_threshold(20_000)
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
