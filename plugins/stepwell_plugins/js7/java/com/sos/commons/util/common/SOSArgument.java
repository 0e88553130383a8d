package com.sos.commons.util.common;

/** The name before JS7 2.8. It lies between JobArgument and the new class, so a JobArgument is both. */
public class SOSArgument<T> extends com.sos.commons.util.arguments.base.SOSArgument<T> {
    public SOSArgument(String name, boolean required) {
        super(name, required);
    }

    public SOSArgument(String name, boolean required, T defaultValue) {
        super(name, required, defaultValue);
    }

    public SOSArgument(String name, boolean required, SOSArgumentHelper.DisplayMode displayMode) {
        this(name, required, null, displayMode);
    }

    public SOSArgument(String name, boolean required, T defaultValue, SOSArgumentHelper.DisplayMode displayMode) {
        super(name, required, defaultValue, displayMode == null ? null : SOSArgumentHelper.current(displayMode));
    }

    protected SOSArgument(String name, boolean required, T defaultValue, DisplayMode displayMode) {
        super(name, required, defaultValue, displayMode);
    }

    public SOSArgument(SOSArgument<T> other) {
        super(other);
    }

    public void setDisplayMode(SOSArgumentHelper.DisplayMode displayMode) {
        setDisplayMode(SOSArgumentHelper.current(displayMode));
    }
}
