package com.sos.js7.job;

import java.util.LinkedHashMap;
import java.util.Map;

/** Gathers a job's outcome. It is handed over when the job returns, because JS7 lets a job change the map itself. */
public class OrderProcessStepOutcome {
    private final Map<String, Object> variables = new LinkedHashMap<>();
    private Integer returnCode;
    private String message;
    private boolean failed;

    protected OrderProcessStepOutcome() {}

    public Integer getReturnCode() {
        return returnCode;
    }

    public void setReturnCode(Integer returnCode) {
        this.returnCode = returnCode;
    }

    public void putVariable(String name, Object value) {
        variables.put(name, value);
    }

    public void putVariable(OrderProcessStepOutcomeVariable<?> variable) {
        putVariable(variable.getName(), variable.getValue());
    }

    public void putVariables(Map<String, Object> more) {
        variables.putAll(more);
    }

    public Map<String, Object> getVariables() {
        return variables;
    }

    public String getMessage() {
        return message;
    }

    public void setMessage(String message) {
        this.message = message;
    }

    public void setFailed() {
        failed = true;
    }

    public void setFailed(String message) {
        setMessage(message);
        setFailed();
    }

    public boolean isFailed() {
        return failed;
    }
}
