package com.sos.js7.job;

/** Where an argument's value came from. */
public class ValueSource {
    public enum ValueSourceType {
        JAVA, ORDER, JOB_NODE, JOB, JOB_ARGUMENT, JOB_RESOURCE, LAST_SUCCEEDED_OUTCOME, LAST_FAILED_OUTCOME,
        ORDER_PREPARATION, EXECUTE_JOB;

        public String getHeader() {
            return getTitle();
        }

        public String getTitle() {
            return name().charAt(0) + name().substring(1).toLowerCase(java.util.Locale.ROOT).replace('_', ' ');
        }
    }

    private final ValueSourceType type;
    private final String source;

    ValueSource(ValueSourceType type, String source) {
        this.type = type;
        this.source = source;
    }

    public ValueSourceType getType() {
        return type;
    }

    public String getSource() {
        return source;
    }

    public boolean isTypeJAVA() {
        return type == ValueSourceType.JAVA;
    }

    public boolean isTypeOrder() {
        return type == ValueSourceType.ORDER;
    }

    public boolean isTypeJobNode() {
        return type == ValueSourceType.JOB_NODE;
    }

    /** The name of isTypeJobNode before JS7 2.8.3. */
    public boolean isTypeOrderOrNode() {
        return isTypeJobNode();
    }

    public boolean isTypeOrderPreparation() {
        return type == ValueSourceType.ORDER_PREPARATION;
    }

    public boolean isTypeJob() {
        return type == ValueSourceType.JOB;
    }

    public boolean isTypeJobArgument() {
        return type == ValueSourceType.JOB_ARGUMENT;
    }

    public boolean isTypeJobResource() {
        return type == ValueSourceType.JOB_RESOURCE;
    }

    @Override
    public String toString() {
        return source == null ? type.name() : type + "(" + source + ")";
    }
}
