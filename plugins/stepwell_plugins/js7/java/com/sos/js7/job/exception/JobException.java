package com.sos.js7.job.exception;

import com.sos.commons.exception.SOSException;

public class JobException extends SOSException {
    private static final long serialVersionUID = 1L;

    public JobException(String message) {
        super(message);
    }

    public JobException(String message, Throwable cause) {
        super(message, cause);
    }
}
