"""Where the `stepwell` command starts."""

import gc
import os
import sys

WORKER_ENTRY = "stepwell.worker.main:serve"


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # host and workers must agree on the names of files
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.disable()  # importing makes many objects and no garbage
    if sys.argv[1:2] in (["try"], ["run"], ["calendar"], ["check"], ["simulate"]):
        from stepwell_sandbox.spawn import spawn_ahead

        spawn_ahead(WORKER_ENTRY)  # the first worker starts on another core while we do
    from stepwell import cli

    gc.set_threshold(20_000)
    gc.enable()
    try:
        cli.main()
    finally:
        gc.freeze()  # or the interpreter would look through all objects several times on its way out


if __name__ == "__main__":
    main()
