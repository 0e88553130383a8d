package com.sos.commons.util.arguments.base;

import java.lang.reflect.Array;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.Map;

/** A named value with a default. */
public class SOSArgument<T> {
    public enum DisplayMode {
        NONE("<...>"), MASKED("********"), UNMASKED(null), UNKNOWN("<hidden>");

        private final String value;

        DisplayMode(String value) {
            this.value = value;
        }

        public String getValue() {
            return value;
        }
    }

    private String name;
    private boolean required;
    private T value;
    private T defaultValue;
    private DisplayMode displayMode;
    private Boolean dirty;
    private Object payload;
    private Type clazzType;

    public SOSArgument(String name, boolean required) {
        this(name, required, null, DisplayMode.UNMASKED);
    }

    public SOSArgument(String name, boolean required, T defaultValue) {
        this(name, required, defaultValue, DisplayMode.UNMASKED);
    }

    public SOSArgument(String name, boolean required, DisplayMode displayMode) {
        this(name, required, null, displayMode);
    }

    public SOSArgument(String name, boolean required, T defaultValue, DisplayMode displayMode) {
        this.name = name;
        this.required = required;
        this.defaultValue = defaultValue;
        this.displayMode = displayMode == null ? DisplayMode.UNMASKED : displayMode;
    }

    public SOSArgument(SOSArgument<T> other) {
        this(other.name, other.required, other.defaultValue, other.displayMode);
        value = other.value;
        dirty = other.dirty;
        payload = other.payload;
        clazzType = other.clazzType;
    }

    public String getName() {
        return name;
    }

    /** Until JS7 2.7.0. */
    public void setName(String name) {
        this.name = name;
    }

    public T getValue() {
        return value == null ? defaultValue : value;
    }

    public void setValue(T value) {
        this.value = value;
        dirty = null;
    }

    @SuppressWarnings("unchecked")
    public void applyValue(Object value) {
        setValue((T) value);
    }

    public T getDefaultValue() {
        return defaultValue;
    }

    public void setDefaultValue(T defaultValue) {
        this.defaultValue = defaultValue;
    }

    public boolean isRequired() {
        return required;
    }

    public void setRequired(boolean required) {
        this.required = required;
    }

    public DisplayMode getDisplayMode() {
        return displayMode;
    }

    public void setDisplayMode(DisplayMode displayMode) {
        this.displayMode = displayMode;
    }

    public String getDisplayValue() {
        return SOSArgumentHelper.getDisplayValue(getValue(), displayMode);
    }

    public String getDisplayValueIgnoreUnknown() {
        DisplayMode mode = displayMode == DisplayMode.UNKNOWN ? DisplayMode.UNMASKED : displayMode;
        return SOSArgumentHelper.getDisplayValue(getValue(), mode);
    }

    public Object getPayload() {
        return payload;
    }

    public void setPayload(String payload) {
        this.payload = payload;
    }

    public Type getClazzType() {
        return clazzType;
    }

    public void setClazzType(Type type) {
        clazzType = type;
    }

    /** By an example of the type. */
    public void setClazzType(Object value) {
        clazzType = value == null || value instanceof Type ? (Type) value : value.getClass();
    }

    public boolean isDirty() {
        return dirty != null ? dirty : value != null && !value.equals(defaultValue);
    }

    public void setIsDirty(boolean dirty) {
        this.dirty = dirty;
    }

    public boolean isTrue() {
        return Boolean.TRUE.equals(value);
    }

    public boolean isEmpty() {
        return value == null || "".equals(value)
            || value instanceof Collection<?> items && items.isEmpty()
            || value instanceof Map<?, ?> map && map.isEmpty()
            || value.getClass().isArray() && Array.getLength(value) == 0;
    }

    @Override
    public String toString() {
        return name + "=" + getDisplayValue();
    }
}
