"""Java, in a JVM that pyjnius starts inside the worker. `jvm` and `program` run there, the rest in the host."""
