"""JobScheduler 1.x. `live` reads its folders in the host; `spooler`, `running` and `builtin` run in the worker."""
