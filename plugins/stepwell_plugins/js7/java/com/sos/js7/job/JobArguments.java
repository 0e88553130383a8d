package com.sos.js7.job;

import com.sos.commons.util.arguments.base.ASOSArguments;
import com.sos.commons.util.arguments.base.SOSArgument;
import com.sos.commons.util.arguments.base.SOSArgumentHelper;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A subclass declares a job's arguments, as fields of type JobArgument. */
public class JobArguments {
    public enum LogLevel { INFO, DEBUG, TRACE, WARN, ERROR }

    public enum MockLevel { OFF, INFO, ERROR }

    private final JobArgument<LogLevel> logLevel = new JobArgument<>("log_level", false, LogLevel.INFO);
    private final JobArgument<MockLevel> mockLevel = new JobArgument<>("mock_level", false, MockLevel.OFF);
    private final List<ASOSArguments> groups = new ArrayList<>();
    private Map<String, List<JobArgument<?>>> included;
    private List<JobArgument<?>> dynamic;

    public JobArguments() {}

    public JobArguments(ASOSArguments... included) {
        for (ASOSArguments group : included) {
            include(group);
        }
    }

    public JobArguments(com.sos.commons.util.common.ASOSArguments... included) {
        this((ASOSArguments[]) included);
    }

    private void include(ASOSArguments group) {
        if (group != null && !groups.contains(group)) {
            groups.add(group);
            try {
                group.getIncludedArgumentsIfNotNull().forEach(this::include);
            } catch (Exception thrown) {
                throw new IllegalArgumentException(thrown);
            }
        }
    }

    public JobArgument<LogLevel> getLogLevel() {
        return logLevel;
    }

    public JobArgument<MockLevel> getMockLevel() {
        return mockLevel;
    }

    public void setDynamicArguments(List<JobArgument<?>> arguments) {
        dynamic = arguments;
    }

    public List<JobArgument<?>> getDynamicArguments() {
        return dynamic;
    }

    public boolean hasDynamicArguments() {
        return dynamic != null && !dynamic.isEmpty();
    }

    /** This and the next two are the names before JS7 2.8.2. */
    public void setDynamicArgumentFields(List<JobArgument<?>> arguments) {
        setDynamicArguments(arguments);
    }

    public List<JobArgument<?>> getDynamicArgumentFields() {
        return getDynamicArguments();
    }

    public boolean hasDynamicArgumentFields() {
        return hasDynamicArguments();
    }

    protected Map<String, List<JobArgument<?>>> getIncludedArguments() {
        if (included == null) {
            included = new LinkedHashMap<>();
            for (ASOSArguments group : groups) {
                List<JobArgument<?>> arguments = new ArrayList<>();
                for (SOSArgument<?> each : SOSArgumentHelper.argumentsOf(group, SOSArgument.class)) {
                    arguments.add(JobArgument.standingFor(each));
                }
                included.put(group.getIdentifier(), arguments);
            }
        }
        return included;
    }

    final List<ASOSArguments> stepwellGroups() {
        return groups;
    }

    final List<JobArgument<?>> stepwellArguments() {
        List<JobArgument<?>> all = new ArrayList<>();
        for (JobArgument<?> argument : SOSArgumentHelper.argumentsOf(this, JobArgument.class)) {
            all.add(argument);
        }
        for (List<JobArgument<?>> group : getIncludedArguments().values()) {
            all.addAll(group);
        }
        for (JobArgument<?> argument : hasDynamicArguments() ? getDynamicArguments() : List.<JobArgument<?>>of()) {
            if (argument.getName() != null) {
                all.add(argument);
            }
        }
        return all;
    }
}
