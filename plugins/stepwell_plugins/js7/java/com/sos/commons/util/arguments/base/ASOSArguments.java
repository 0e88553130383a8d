package com.sos.commons.util.arguments.base;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;

/** A group of arguments that several jobs include. */
public abstract class ASOSArguments {
    public List<Field> getArgumentFields() {
        return SOSArgumentHelper.fieldsOf(this, SOSArgument.class);
    }

    public String getIdentifier() {
        return getClass().getName();
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    public List<SOSArgument<?>> getArguments() throws Exception {
        return (List) SOSArgumentHelper.argumentsOf(this, SOSArgument.class);
    }

    /** Takes the values of those with the same names. */
    public void setArguments(List<SOSArgument<?>> others) throws Exception {
        for (SOSArgument<?> own : getArguments()) {
            for (SOSArgument<?> other : others) {
                if (own.getName().equals(other.getName())) {
                    own.applyValue(other.getValue());
                }
            }
        }
    }

    public <T> void applyDefaultIfNull() throws Exception {
        applyDefaultIfNullQuietly();
    }

    public void applyDefaultIfNullQuietly() {
        for (SOSArgument<?> argument : SOSArgumentHelper.argumentsOf(this, SOSArgument.class)) {
            argument.applyValue(argument.getValue());
        }
    }

    public List<ASOSArguments> getIncludedArgumentsIfNotNull() throws Exception {
        List<ASOSArguments> included = new ArrayList<>();
        for (Field field : SOSArgumentHelper.fieldsOf(this, ASOSArguments.class)) {
            if (SOSArgumentHelper.read(field, this) instanceof ASOSArguments group) {
                included.add(group);
            }
        }
        return included;
    }
}
