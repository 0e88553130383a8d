package com.sos.js7.job;

import com.sos.commons.util.arguments.base.SOSArgument;
import com.sos.commons.util.common.SOSArgumentHelper;
import com.sos.js7.job.exception.JobArgumentException;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import stepwell.StepwellException;
import stepwell.host.Bridge;

/** One argument of a job. Each constructor that takes a DisplayMode is here for both its old and its new package. */
public class JobArgument<T> extends com.sos.commons.util.common.SOSArgument<T> {
    public enum Type { DECLARED, UNDECLARED }

    public enum Scope { ALL, ORDER_PREPARATION }

    public enum ArgumentType { SET, MAP, LIST, FLAT }

    public enum ArgumentFlatType {
        STRING, BOOLEAN, INTEGER, LONG, DOUBLE, BIGDECIMAL, ENUM, URI, CHARSET, PATH, FILE, OBJECT,
        LIST_VALUE_SINGLTON_MAP
    }

    private static final ValueSource FROM_JAVA = new ValueSource(ValueSource.ValueSourceType.JAVA, null);

    private List<String> aliases;
    private Type type = Type.DECLARED;
    private ValueSource source = FROM_JAVA;
    private SOSArgument<T> original;

    public JobArgument(String name) {
        this(name, false);
    }

    public JobArgument(String name, boolean required) {
        super(name, required);
    }

    public JobArgument(String name, boolean required, List<String> aliases) {
        this(name, required, null, DisplayMode.UNMASKED, aliases);
    }

    public JobArgument(String name, boolean required, T defaultValue) {
        super(name, required, defaultValue);
    }

    public JobArgument(String name, boolean required, T defaultValue, List<String> aliases) {
        this(name, required, defaultValue, DisplayMode.UNMASKED, aliases);
    }

    public JobArgument(String name, boolean required, DisplayMode mode) {
        this(name, required, null, mode, null);
    }

    public JobArgument(String name, boolean required, DisplayMode mode, List<String> aliases) {
        this(name, required, null, mode, aliases);
    }

    public JobArgument(String name, boolean required, T defaultValue, DisplayMode mode) {
        this(name, required, defaultValue, mode, null);
    }

    public JobArgument(String name, boolean required, T defaultValue, DisplayMode mode, List<String> aliases) {
        super(name, required, defaultValue, mode);
        this.aliases = aliases;
    }

    public JobArgument(String name, boolean required, SOSArgumentHelper.DisplayMode mode) {
        this(name, required, null, mode, null);
    }

    public JobArgument(String name, boolean required, SOSArgumentHelper.DisplayMode mode, List<String> aliases) {
        this(name, required, null, mode, aliases);
    }

    public JobArgument(String name, boolean required, T defaultValue, SOSArgumentHelper.DisplayMode mode) {
        this(name, required, defaultValue, mode, null);
    }

    public JobArgument(
            String name, boolean required, T defaultValue, SOSArgumentHelper.DisplayMode mode, List<String> aliases) {
        super(name, required, defaultValue, mode);
        this.aliases = aliases;
    }

    /** Until JS7 2.7. */
    public JobArgument(String name, boolean required, T defaultValue, SOSArgumentHelper.DisplayMode mode,
            List<String> aliases, Scope scope) {
        this(name, required, defaultValue, mode, aliases);
    }

    /** For an argument of an included group, which gets every value that this one does. */
    static <T> JobArgument<T> standingFor(SOSArgument<T> original) {
        if (original instanceof JobArgument<T> same) {
            return same;
        }
        JobArgument<T> argument = new JobArgument<>(
            original.getName(), original.isRequired(), original.getDefaultValue(), original.getDisplayMode());
        argument.setClazzType(original.getClazzType());
        argument.setValue(original.getValue());
        argument.original = original;
        return argument;
    }

    static JobArgument<Object> undeclared(String name) {
        JobArgument<Object> argument = new JobArgument<>(name, false, DisplayMode.UNKNOWN);
        argument.type = Type.UNDECLARED;
        return argument;
    }

    @Override
    public void setValue(T value) {
        super.setValue(value);
        if (original != null) {
            original.setValue(value);
        }
    }

    /** Converts the text as an order's would be. */
    public void applyValue(String text) throws Exception {
        applyValue(text == null ? null : converted(kind(), text));
    }

    public Type getType() {
        return type;
    }

    public ValueSource getValueSource() {
        return source;
    }

    public ArgumentType getArgumentType() {
        return kind().shape();
    }

    public ArgumentFlatType getArgumentFlatType() {
        return kind().flat();
    }

    /** There is nothing to do: the type is worked out whenever it is asked for. */
    public void setArgumentType() throws Exception {}

    public boolean isFlat() {
        return getArgumentType() == ArgumentType.FLAT;
    }

    public boolean isMap() {
        return getArgumentType() == ArgumentType.MAP;
    }

    public boolean isList() {
        return getArgumentType() == ArgumentType.LIST;
    }

    public boolean isSet() {
        return getArgumentType() == ArgumentType.SET;
    }

    public boolean isCollection() {
        return isList() || isSet();
    }

    /** Logs that the job has turned a value down. */
    public void setNotAcceptedValue(Object value, Throwable cause) {
        String shown = com.sos.commons.util.arguments.base.SOSArgumentHelper.getDisplayValue(value, getDisplayMode());
        Bridge.python("log", "warning", "argument '" + getName() + "': '" + shown + "' is not accepted: " + cause);
    }

    public void setNotAcceptedValue(JobArgumentValueIterator values, Throwable cause) {
        setNotAcceptedValue(values.current(), cause);
    }

    public JobArgumentValueIterator newValueIterator() {
        return newValueIterator(null);
    }

    public JobArgumentValueIterator newValueIterator(String prefix) {
        return new JobArgumentValueIterator(this, prefix);
    }

    @Override
    public String toString() {
        return toString(false);
    }

    public String toString(boolean withType) {
        String details = withType ? " type=" + type + " " + getArgumentType() + " " + getArgumentFlatType() : "";
        return getName() + "[value=" + getDisplayValue() + " source=" + source + details + "]";
    }

    protected List<String> getNameAliases() {
        return aliases == null ? List.of() : aliases;
    }

    protected void setValueSource(ValueSource source) {
        this.source = source;
    }

    /** Forgets the value that an order has given it, which a static field would show to the next. */
    protected void reset() {
        if (!source.isTypeJAVA()) {
            setValue(null);
            source = FROM_JAVA;
        }
    }

    /** A field declares the type; a dynamic argument has that of its value. */
    ArgumentKind kind() {
        Object example = getValue();
        return ArgumentKind.of(getClazzType() != null ? getClazzType()
            : example instanceof Enum<?> constant ? constant.getDeclaringClass()
            : example != null ? example.getClass() : Object.class);
    }

    /** As Python's Declaration. */
    List<Object> describe(ArgumentKind kind) {
        String fallback = getValue() == null ? null : getValue().toString();
        boolean masked = getDisplayMode() == DisplayMode.MASKED;
        return Arrays.asList(getName(), kind.describe(), isRequired(), masked, fallback, getNameAliases());
    }

    Object converted(ArgumentKind kind, Object value) throws JobArgumentException {
        try {
            return wrapped(kind, Bridge.python("stepwell_plugins.js7.jobs.java:convert", describe(kind), value));
        } catch (StepwellException refused) {
            throw new JobArgumentException(refused.getMessage());
        }
    }

    Object wrapped(ArgumentKind kind, Object value) throws JobArgumentException {
        try {
            return kind.wrap(value);
        } catch (IllegalArgumentException refused) {  // its message would show a masked value
            Object cause = Bridge.python("stepwell_plugins.js7.jobs.java:unconvertible", describe(kind), value);
            throw new JobArgumentException((String) cause);
        }
    }
}
