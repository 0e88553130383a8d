"""The classes that legacy scripts see. They run in the worker, and their members have the names that scripts use."""
