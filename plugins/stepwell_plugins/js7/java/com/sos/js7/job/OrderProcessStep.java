package com.sos.js7.job;

import java.util.Map;
import java.util.TreeMap;
import stepwell.Step;

/** JS7's names for the step. */
public class OrderProcessStep<A extends JobArguments> {
    private final Step step;
    private final OrderProcessStepLogger logger;
    private final OrderProcessStepOutcome outcome = new OrderProcessStepOutcome();

    protected OrderProcessStep(Step step) {
        this.step = step;
        logger = new OrderProcessStepLogger(step.getLogger());
    }

    public OrderProcessStepLogger getLogger() {
        return logger;
    }

    public OrderProcessStepOutcome getOutcome() {
        return outcome;
    }

    /** The job's variables outrank the element's arguments. */
    public Map<String, Object> getAllArgumentsAsNameValueMap() {
        Map<String, Object> all = new TreeMap<>(step.getArguments());
        all.putAll(step.getJob().getVariables());
        return all;
    }

    public Object getArgumentValue(String name) {
        return getAllArgumentsAsNameValueMap().get(name);
    }
}
