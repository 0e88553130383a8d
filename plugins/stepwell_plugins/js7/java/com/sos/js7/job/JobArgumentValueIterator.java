package com.sos.js7.job;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.function.Consumer;

/** Walks over the single values of an argument of any shape, or over those that start with a prefix. */
public class JobArgumentValueIterator implements Iterator<Object> {
    private record Slot(Object value, Consumer<Object> replace) {}

    private final JobArgument<?> argument;
    private final String prefix;
    private final List<Slot> slots = new ArrayList<>();
    private int taken;

    protected JobArgumentValueIterator(JobArgument<?> argument, String prefix) {
        this.argument = argument;
        this.prefix = prefix == null ? "" : prefix;
        gather(argument.getValue(), argument::applyValue);
    }

    @SuppressWarnings("unchecked")
    private void gather(Object value, Consumer<Object> replace) {
        if (value instanceof Map) {
            ((Map<Object, Object>) value).entrySet().forEach(entry -> gather(entry.getValue(), entry::setValue));
        } else if (value instanceof List) {
            List<Object> list = (List<Object>) value;
            for (int i = 0; i < list.size(); i++) {
                int index = i;
                gather(list.get(i), item -> list.set(index, item));
            }
        } else if (value instanceof Set) {
            Set<Object> set = (Set<Object>) value;
            set.forEach(old -> gather(old, item -> {
                set.remove(old);
                set.add(item);
            }));
        } else if (value != null && value.toString().startsWith(prefix)) {
            slots.add(new Slot(value, replace));
        }
    }

    @Override
    public boolean hasNext() {
        return taken < slots.size();
    }

    @Override
    public Object next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        return slots.get(taken++).value();
    }

    public String nextWithoutPrefix() {
        return next().toString().substring(prefix.length());
    }

    public Object current() {
        return taken == 0 ? null : slots.get(taken - 1).value();
    }

    public String getArgumentName() {
        return argument.getName();
    }

    public void set(Object value) throws Exception {
        if (taken == 0) {
            throw new IllegalStateException("next() has not been called");
        }
        Object converted = value instanceof String ? argument.converted(argument.kind().ofElement(), value) : value;
        Consumer<Object> replace = slots.get(taken - 1).replace();
        replace.accept(converted);
        slots.set(taken - 1, new Slot(converted, replace));
    }
}
