package com.sos.jitl.jobs.fileordervariablesjob;

import com.sos.js7.job.Job;
import com.sos.js7.job.JobArguments;
import com.sos.js7.job.OrderProcessStep;
import com.sos.js7.job.StepwellDialect;
import java.util.Map;

/** For executeJob and for subclasses. An element that names this class runs without a JVM. */
public class FileOrderVariablesJob extends Job<JobArguments> {
    public FileOrderVariablesJob(JobContext context) {
        super(context);
    }

    @Override
    @SuppressWarnings("unchecked")
    public void processOrder(OrderProcessStep<JobArguments> step) throws Exception {
        step.getOutcome().putVariables((Map<String, Object>) StepwellDialect.python(step, "file_variables"));
    }
}
