package com.sos.js7.job.exception;

import com.sos.js7.job.JobArgumentValueIterator;

public class JobArgumentException extends JobException {
    private static final long serialVersionUID = 1L;

    public JobArgumentException(String message) {
        super(message);
    }

    public JobArgumentException(String message, Throwable cause) {
        super(message, cause);
    }

    public JobArgumentException(JobArgumentValueIterator values, Throwable cause) {
        super("argument '" + values.getArgumentName() + "': " + cause, cause);
    }
}
