package com.sos.js7.job;

/** A name with a value, for OrderProcessStepOutcome.putVariable. */
public class OrderProcessStepOutcomeVariable<T> {
    private final String name;
    private T value;

    public OrderProcessStepOutcomeVariable(String name) {
        this.name = name;
    }

    public String getName() {
        return name;
    }

    public T getValue() {
        return value;
    }

    public void setValue(T value) {
        this.value = value;
    }
}
