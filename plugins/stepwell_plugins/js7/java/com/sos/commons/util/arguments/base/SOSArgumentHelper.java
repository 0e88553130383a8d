package com.sos.commons.util.arguments.base;

import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import stepwell.host.Bridge;

public class SOSArgumentHelper {
    // Kept, because each order makes new arguments, and each new Field would parse its generic type again.
    private static final ClassValue<Field[]> FIELDS = new ClassValue<>() {
        @Override
        protected Field[] computeValue(Class<?> type) {
            return type.getDeclaredFields();
        }
    };

    public static String getDisplayValue(Object value, SOSArgument.DisplayMode mode) {
        if (value == null) {
            return null;
        }
        return mode.getValue() != null ? mode.getValue()
            : (String) Bridge.python("stepwell_plugins.js7.processing:displayed", value.toString());
    }

    /** The fields of that type or a subtype, whatever their visibility, those of superclasses included. Ours. */
    public static List<Field> fieldsOf(Object holder, Class<?> fieldType) {
        List<Field> fields = new ArrayList<>();
        for (Class<?> type = holder.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : FIELDS.get(type)) {
                if (fieldType.isAssignableFrom(field.getType()) && !field.isSynthetic()) {
                    field.setAccessible(true);
                    fields.add(field);
                }
            }
        }
        return fields;
    }

    /** The named arguments in those fields, each told the type that its field declares. Ours. */
    public static <T extends SOSArgument<?>> List<T> argumentsOf(Object holder, Class<T> fieldType) {
        List<T> arguments = new ArrayList<>();
        for (Field field : fieldsOf(holder, fieldType)) {
            T argument = fieldType.cast(read(field, holder));
            if (argument != null && argument.getName() != null) {
                takeType(argument, field);
                arguments.add(argument);
            }
        }
        return arguments;
    }

    /** Ours. */
    public static void takeType(SOSArgument<?> argument, Field field) {
        if (field.getGenericType() instanceof ParameterizedType generic) {
            Type declared = generic.getActualTypeArguments()[0];
            if (declared instanceof Class || declared instanceof ParameterizedType) {
                argument.setClazzType(declared);
            }
        }
    }

    static Object read(Field field, Object holder) {
        try {
            return field.get(holder);
        } catch (IllegalAccessException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
