"""SOS JS7: its Job API for Java, JavaScript and Python, its shell jobs, and its workflow files."""

FILE_VARIABLES_JOB = "com.sos.jitl.jobs.fileordervariablesjob.FileOrderVariablesJob"
