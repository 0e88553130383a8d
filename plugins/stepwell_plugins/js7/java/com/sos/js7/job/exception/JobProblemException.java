package com.sos.js7.job.exception;

import com.sos.commons.exception.SOSException;
import js7.base.problem.Problem;

public class JobProblemException extends SOSException {
    private static final long serialVersionUID = 1L;

    public JobProblemException(Problem problem) {
        super(problem.message());
    }
}
