package com.sos.js7.job;

/** A value, with the workflow position or the job resource that it came from. */
public class DetailValue {
    private final String source;
    private final Object value;

    protected DetailValue(String source, Object value) {
        this.source = source;
        this.value = value;
    }

    public Object getValue() {
        return value;
    }

    public String getSource() {
        return source;
    }

    @Override
    public String toString() {
        return value + "(" + source + ")";
    }
}
