package com.sos.js7.job;

import com.sos.js7.job.exception.JobArgumentException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import stepwell.host.Companion;

/** Has Python find the values of declared arguments, and puts them in. */
final class Binding {
    final List<JobArgument<?>> declared;
    final Map<String, JobArgument<?>> all = new TreeMap<>();
    final List<String> missing = new ArrayList<>();
    final List<String> errors = new ArrayList<>();

    /** With no arguments at all. */
    Binding() {
        declared = List.of();
    }

    /** `given` outranks every source. `only` names the one source that counts, and keeps the log quiet. */
    @SuppressWarnings("unchecked")
    Binding(Companion python, List<JobArgument<?>> declared, Map<String, Object> given, String only) {
        this.declared = declared;
        List<ArgumentKind> kinds = new ArrayList<>();
        List<Object> described = new ArrayList<>();
        for (JobArgument<?> argument : declared) {
            argument.reset();
            kinds.add(argument.kind());
            described.add(argument.describe(kinds.get(described.size())));
        }
        Map<String, List<?>> found = python.call("declare", described, JobHelper.asJson(given), only);
        missing.addAll((List<String>) found.get("missing"));
        errors.addAll((List<String>) found.get("errors"));
        for (List<?> each : (List<List<?>>) found.get("undeclared")) {
            JobArgument<?> argument = JobArgument.undeclared((String) each.get(0));
            assign(argument, argument.kind(), each, given);
        }
        for (int i = 0; i < declared.size(); i++) {
            assign(declared.get(i), kinds.get(i), (List<?>) found.get("declared").get(i), given);
        }
    }

    /** `found` is Python's Argument: name, value, type of source, and detail. */
    private void assign(JobArgument<?> argument, ArgumentKind kind, List<?> found, Map<String, Object> given) {
        Object value = found.get(1);
        Object original = given.get(argument.getName());
        try {
            boolean isOpaque = kind.flat() == JobArgument.ArgumentFlatType.OBJECT && !(original instanceof String);
            argument.applyValue(original != null && isOpaque && kind.shape() == JobArgument.ArgumentType.FLAT ? original
                : value == null ? argument.getValue() : argument.wrapped(kind, value));
        } catch (JobArgumentException refused) {
            errors.add(refused.getMessage());
        }
        argument.setValueSource(
            new ValueSource(ValueSource.ValueSourceType.valueOf((String) found.get(2)), (String) found.get(3)));
        all.put(argument.getName(), argument);
        for (String alias : argument.getNameAliases()) {
            all.putIfAbsent(alias, argument);
        }
    }
}
