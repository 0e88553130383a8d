package com.sos.js7.job;

import com.sos.js7.job.ValueSource.ValueSourceType;
import com.sos.js7.job.exception.JobProblemException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import stepwell.host.Companion;

/** The many ways in which OrderProcessStep shows an order's arguments. */
abstract class ArgumentViews {
    final Companion python;
    Binding binding = new Binding();

    ArgumentViews(Companion python) {
        this.python = python;
    }

    /** Sorted by name. Each alias is a key too. */
    public Map<String, JobArgument<?>> getAllArguments() {
        return binding.all;
    }

    public Map<String, JobArgument<?>> getAllArguments(JobArgument.Type type) {
        Map<String, JobArgument<?>> chosen = new TreeMap<>(binding.all);
        chosen.values().removeIf(argument -> argument.getType() != type);
        return chosen;
    }

    public List<JobArgument<?>> getAllDeclaredArguments() {
        return binding.declared;
    }

    public JobArgument<?> getDeclaredArgument(String name) {
        JobArgument<?> argument = binding.all.get(name);
        return argument != null && argument.getType() == JobArgument.Type.DECLARED ? argument : null;
    }

    public Object getArgumentValue(String name) {
        return binding.all.containsKey(name) ? binding.all.get(name).getValue() : null;
    }

    public String getArgumentValueAsString(String name) {
        return Objects.toString(getArgumentValue(name), null);
    }

    public Object getDeclaredArgumentValue(String name) {
        return getDeclaredArgument(name) == null ? null : getArgumentValue(name);
    }

    public String getDeclaredArgumentValueAsString(String name) {
        return Objects.toString(getDeclaredArgumentValue(name), null);
    }

    /** What a declared argument of that name would get, before any conversion. */
    public Object getPreAssignedArgumentValue(String name) {
        return python.call("preassigned", name);
    }

    public List<JobArgument<?>> getAssignedArgumentsFromOrder() {
        return assignedFrom(ValueSourceType.ORDER);
    }

    public List<JobArgument<?>> getAssignedArgumentsFromOrderPreparation() {
        return assignedFrom(ValueSourceType.ORDER_PREPARATION);
    }

    public List<JobArgument<?>> getAssignedArgumentsFromJob() {
        return assignedFrom(ValueSourceType.JOB, ValueSourceType.JOB_NODE, ValueSourceType.JOB_ARGUMENT);
    }

    private List<JobArgument<?>> assignedFrom(ValueSourceType... types) {
        List<JobArgument<?>> assigned = new ArrayList<>(new LinkedHashSet<>(binding.all.values()));
        assigned.removeIf(argument -> !Arrays.asList(types).contains(argument.getValueSource().getType()));
        return assigned;
    }

    public Map<String, DetailValue> getJobResourcesArgumentsAsNameDetailValueMap() {
        return details(python.call("details", "JOB_RESOURCE"));
    }

    public Map<String, String> getJobResourcesEnv() throws JobProblemException {
        return python.call("resources_env");
    }

    /** By kind: Succeeded, Failed and Caught. */
    public Map<String, Map<String, DetailValue>> getLastOutcomes() {
        return JobHelper.mapped(python.<Map<String, Map<String, List<?>>>>call("last_outcomes"), ArgumentViews::details);
    }

    public Map<String, DetailValue> getLastSucceededOutcomes() {
        return getLastOutcomes().get("Succeeded");
    }

    public Map<String, DetailValue> getLastFailedOutcomes() {
        return getLastOutcomes().get("Failed");
    }

    private static Map<String, DetailValue> details(Map<String, List<?>> found) {
        return JobHelper.mapped(found, each -> new DetailValue((String) each.get(1), each.get(0)));
    }

    private Map<String, Object> values(String source) {
        return JobHelper.asNameValueMapFromMapWithDetailValue(details(python.call("details", source)));
    }

    private static Map<String, String> asText(Map<String, Object> values) {
        return JobHelper.asNameStringValueMapFromMapWithObjectValue(values);
    }

    public Map<String, Object> getAllArgumentsAsNameValueMap() {
        return JobHelper.asNameValueMap(getAllArguments());
    }

    public Map<String, String> getAllArgumentsAsNameStringValueMap() {
        return asText(getAllArgumentsAsNameValueMap());
    }

    public Map<String, Object> getUndeclaredArgumentsAsNameValueMap() {
        return JobHelper.asNameValueMap(getAllArguments(JobArgument.Type.UNDECLARED));
    }

    public Map<String, String> getUndeclaredArgumentsAsNameStringValueMap() {
        return asText(getUndeclaredArgumentsAsNameValueMap());
    }

    public Map<String, Object> getOrderArgumentsAsNameValueMap() {
        return values("ORDER");
    }

    public Map<String, String> getOrderArgumentsAsNameStringValueMap() {
        return asText(getOrderArgumentsAsNameValueMap());
    }

    public Map<String, Object> getJobArgumentsAsNameValueMap() {
        return values("JOB");
    }

    public Map<String, String> getJobArgumentsAsNameStringValueMap() {
        return asText(getJobArgumentsAsNameValueMap());
    }

    public Map<String, Object> getJobResourcesArgumentsAsNameValueMap() {
        return values("JOB_RESOURCE");
    }

    public Map<String, String> getJobResourcesArgumentsAsNameStringValueMap() {
        return asText(getJobResourcesArgumentsAsNameValueMap());
    }

    public Map<String, Object> getLastSucceededOutcomesAsNameValueMap() {
        return values("LAST_SUCCEEDED_OUTCOME");
    }

    public Map<String, String> getLastSucceededOutcomesAsNameStringValueMap() {
        return asText(getLastSucceededOutcomesAsNameValueMap());
    }

    public Map<String, Object> getLastFailedOutcomesAsNameValueMap() {
        return values("LAST_FAILED_OUTCOME");
    }

    public Map<String, String> getLastFailedOutcomesAsNameStringValueMap() {
        return asText(getLastFailedOutcomesAsNameValueMap());
    }

    public Map<String, Object> getAssignedArgumentsFromOrderAsNameValueMap() {
        return JobHelper.asNameValueMap(getAssignedArgumentsFromOrder());
    }

    public Map<String, String> getAssignedArgumentsFromOrderAsNameStringValueMap() {
        return asText(getAssignedArgumentsFromOrderAsNameValueMap());
    }

    public Map<String, Object> getAssignedArgumentsFromOrderPreparationAsNameValueMap() {
        return JobHelper.asNameValueMap(getAssignedArgumentsFromOrderPreparation());
    }

    public Map<String, String> getAssignedArgumentsFromOrderPreparationAsNameStringValueMap() {
        return asText(getAssignedArgumentsFromOrderPreparationAsNameValueMap());
    }

    public Map<String, Object> getAssignedArgumentsFromJobAsNameValueMap() {
        return JobHelper.asNameValueMap(getAssignedArgumentsFromJob());
    }

    public Map<String, String> getAssignedArgumentsFromJobAsNameStringValueMap() {
        return asText(getAssignedArgumentsFromJobAsNameValueMap());
    }

    /** This and the next five are the names in JS7 2.8.0 and 2.8.1. */
    public Map<String, String> getAllArgumentsAsNameValueStringMap() {
        return getAllArgumentsAsNameStringValueMap();
    }

    public Map<String, String> getUndeclaredArgumentsAsNameValueStringMap() {
        return getUndeclaredArgumentsAsNameStringValueMap();
    }

    public Map<String, String> getOrderArgumentsAsNameValueStringMap() {
        return getOrderArgumentsAsNameStringValueMap();
    }

    public Map<String, String> getJobResourcesArgumentsAsNameValueStringMap() {
        return getJobResourcesArgumentsAsNameStringValueMap();
    }

    public Map<String, String> getLastSucceededOutcomesAsNameValueStringMap() {
        return getLastSucceededOutcomesAsNameStringValueMap();
    }

    public Map<String, String> getLastFailedOutcomesAsNameValueStringMap() {
        return getLastFailedOutcomesAsNameStringValueMap();
    }
}
