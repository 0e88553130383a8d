package com.sos.js7.job;

import com.sos.commons.util.arguments.base.SOSArgumentHelper;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.text.SimpleDateFormat;
import java.util.ArrayList;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import stepwell.StepwellException;

public class JobHelper {
    public static final Integer DEFAULT_RETURN_CODE_SUCCEEDED = 0;
    public static final Integer DEFAULT_RETURN_CODE_FAILED = 99;
    public static final String NAMED_NAME_RETURN_CODE = "returnCode";
    public static final String ENV_NAME_AGENT_HOME = "JS7_AGENT_HOME";
    public static final String ENV_NAME_AGENT_CONFIG_DIR = "JS7_AGENT_CONFIG_DIR";
    public static final String ENV_NAME_AGENT_WORK_DIR = "JS7_AGENT_WORK_DIR";
    public static final String VAR_NAME_CONTROLLER_ID = "js7ControllerId";
    public static final String VAR_NAME_ORDER_ID = "js7OrderId";
    public static final String VAR_NAME_WORKFLOW_PATH = "js7WorkflowPath";
    public static final String VAR_NAME_WORKFLOW_POSITION = "js7WorkflowPosition";
    public static final String VAR_NAME_JOB_INSTRUCTION_LABEL = "js7Label";
    public static final String VAR_NAME_JOB_NAME = "js7JobName";

    private static final int DEEPEST = 100;

    public static Path getAgentHome() {
        return folder(ENV_NAME_AGENT_HOME);
    }

    public static Path getAgentConfigDir() {
        return folder(ENV_NAME_AGENT_CONFIG_DIR);
    }

    public static Path getAgentWorkDir() {
        return folder(ENV_NAME_AGENT_WORK_DIR);
    }

    public static Path getAgentLibDir() {
        return getAgentHome().resolve("lib").normalize();
    }

    public static Path getAgentPrivateConfFile() {
        return getAgentConfigDir().resolve("private/private.conf").normalize();
    }

    public static Path getAgentHibernateFile() {
        return getAgentConfigDir().resolve("hibernate.cfg.xml").normalize();
    }

    private static Path folder(String variable) {
        return Path.of(System.getenv().getOrDefault(variable, "."));
    }

    public static List<Field> getJobArgumentFields(JobArguments arguments) {
        return SOSArgumentHelper.fieldsOf(arguments, JobArgument.class);
    }

    public static Map<String, Object> asNameValueMap(Map<String, JobArgument<?>> arguments) {
        return mapped(arguments, JobArgument::getValue);
    }

    public static Map<String, Object> asNameValueMap(List<JobArgument<?>> arguments) {
        Map<String, Object> values = new LinkedHashMap<>();
        for (JobArgument<?> argument : arguments == null ? List.<JobArgument<?>>of() : arguments) {
            values.put(argument.getName(), argument.getValue());
        }
        return values;
    }

    public static Map<String, Object> asNameValueMapFromMapWithDetailValue(Map<String, DetailValue> details) {
        return mapped(details, DetailValue::getValue);
    }

    public static Map<String, String> asNameStringValueMap(Map<String, JobArgument<?>> arguments) {
        return asNameStringValueMapFromMapWithObjectValue(asNameValueMap(arguments));
    }

    public static Map<String, String> asNameStringValueMapFromMapWithDetailValue(Map<String, DetailValue> details) {
        return asNameStringValueMapFromMapWithObjectValue(asNameValueMapFromMapWithDetailValue(details));
    }

    public static Map<String, String> asNameStringValueMapFromMapWithObjectValue(Map<String, Object> values) {
        return mapped(values, value -> Objects.toString(value, null));
    }

    /** Keeps the order of the names, and null values. */
    static <V, R> Map<String, R> mapped(Map<String, V> map, Function<V, R> convert) {
        Map<String, R> converted = new LinkedHashMap<>();
        if (map != null) {
            map.forEach((name, value) -> converted.put(name, convert.apply(value)));
        }
        return converted;
    }

    /** A value as an order's variable holds it. */
    static Object asJson(Object value) {
        return asJson(value, 0);
    }

    private static Object asJson(Object value, int depth) {
        if (depth > DEEPEST) {
            throw new StepwellException("the value is nested more than " + DEEPEST + " deep");
        }
        if (value == null || value instanceof Boolean || value instanceof Integer || value instanceof Long
                || value instanceof Double) {
            return value;
        }
        if (value instanceof BigDecimal number) {  // as text, where JSON's number would lose digits
            double near = number.doubleValue();
            boolean fits = Double.isFinite(near) && BigDecimal.valueOf(near).compareTo(number) == 0;
            return fits || number.scale() == 0 && number.precision() < 100 ? number : number.toString();
        }
        if (value instanceof List<?> items) {
            List<Object> list = new ArrayList<>();
            for (Object item : items) {
                list.add(asJson(item, depth + 1));
            }
            return list;
        }
        if (value instanceof Map<?, ?> members) {
            Map<Object, Object> map = new LinkedHashMap<>();
            for (Map.Entry<?, ?> member : members.entrySet()) {
                map.put(member.getKey(), asJson(member.getValue(), depth + 1));
            }
            return map;
        }
        return value instanceof Date date ? new SimpleDateFormat("yyyy-MM-dd HH:mm:ss").format(date) : value.toString();
    }
}
