package com.sos.js7.job;

import com.sos.js7.job.JobArgument.ArgumentFlatType;
import com.sos.js7.job.JobArgument.ArgumentType;
import java.io.File;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import stepwell.host.Bridge;

/** An argument's Java type. Python checks and converts values; this gives them the classes that JSON lacks. */
record ArgumentKind(ArgumentType shape, ArgumentFlatType flat, Class<?> element) {
    private static final Map<Class<?>, ArgumentFlatType> FLAT_TYPES = Map.of(
        String.class, ArgumentFlatType.STRING, Boolean.class, ArgumentFlatType.BOOLEAN,
        Integer.class, ArgumentFlatType.INTEGER, Long.class, ArgumentFlatType.LONG,
        Double.class, ArgumentFlatType.DOUBLE, BigDecimal.class, ArgumentFlatType.BIGDECIMAL,
        URI.class, ArgumentFlatType.URI, Charset.class, ArgumentFlatType.CHARSET,
        Path.class, ArgumentFlatType.PATH, File.class, ArgumentFlatType.FILE);

    private static final Map<Type, ArgumentKind> KNOWN = new ConcurrentHashMap<>();

    static ArgumentKind of(Type type) {
        ArgumentKind kind = KNOWN.get(type);
        if (kind == null) {
            KNOWN.put(type, kind = analyse(type));
        }
        return kind;
    }

    private static ArgumentKind analyse(Type type) {
        Class<?> raw = raw(type);
        ArgumentType shape = List.class.isAssignableFrom(raw) ? ArgumentType.LIST
            : Set.class.isAssignableFrom(raw) ? ArgumentType.SET
            : Map.class.isAssignableFrom(raw) ? ArgumentType.MAP : ArgumentType.FLAT;
        Class<?> element = shape == ArgumentType.FLAT ? raw : Object.class;
        if (shape != ArgumentType.FLAT && type instanceof ParameterizedType generic) {
            element = raw(generic.getActualTypeArguments()[generic.getActualTypeArguments().length - 1]);
        }
        return new ArgumentKind(shape, flatType(element, shape), element);
    }

    private static ArgumentFlatType flatType(Class<?> element, ArgumentType shape) {
        for (Map.Entry<Class<?>, ArgumentFlatType> known : FLAT_TYPES.entrySet()) {
            if (known.getKey().isAssignableFrom(element)) {
                return known.getValue();
            }
        }
        return element.isEnum() ? ArgumentFlatType.ENUM
            : element == Map.class && shape == ArgumentType.LIST ? ArgumentFlatType.LIST_VALUE_SINGLTON_MAP
            : ArgumentFlatType.OBJECT;
    }

    private static Class<?> raw(Type type) {
        return type instanceof Class<?> plain ? plain
            : type instanceof ParameterizedType generic ? raw(generic.getRawType())
            : type instanceof WildcardType wildcard ? raw(wildcard.getUpperBounds()[0]) : Object.class;
    }

    ArgumentKind ofElement() {
        return new ArgumentKind(ArgumentType.FLAT, flat, element);
    }

    /** As Python's Kind. */
    List<Object> describe() {
        List<String> constants = new ArrayList<>();
        for (Object constant : element.isEnum() ? element.getEnumConstants() : new Object[0]) {
            constants.add(((Enum<?>) constant).name());
        }
        return List.of(shape, flat == ArgumentFlatType.LIST_VALUE_SINGLTON_MAP ? "OBJECT" : flat, constants);
    }

    /** Throws IllegalArgumentException for text that is no path, URI or charset. */
    Object wrap(Object value) {
        if (value == null || shape == ArgumentType.FLAT) {
            return wrapElement(value);
        }
        if (value instanceof Map<?, ?> given) {
            Map<Object, Object> map = new LinkedHashMap<>();
            for (Map.Entry<?, ?> entry : given.entrySet()) {
                map.put(entry.getKey(), wrapElement(entry.getValue()));
            }
            return map;
        }
        Collection<Object> items = shape == ArgumentType.SET ? new LinkedHashSet<>() : new ArrayList<>();
        for (Object item : (List<?>) value) {
            items.add(wrapElement(item));
        }
        return items;
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    private Object wrapElement(Object value) {
        if (value == null || value instanceof Map) {
            return value;
        }
        return switch (flat) {
            case INTEGER -> ((Number) value).intValue();
            case BIGDECIMAL -> new BigDecimal((String) value);
            case ENUM -> Enum.valueOf((Class) element, (String) value);
            case URI -> URI.create((String) value);
            case CHARSET -> Charset.forName((String) value);
            case PATH -> Path.of(located(value));
            case FILE -> new File(located(value));
            default -> value instanceof BigInteger whole ? new BigDecimal(whole) : value;
        };
    }

    private static String located(Object path) {
        return (String) Bridge.python("map_path", path);
    }
}
