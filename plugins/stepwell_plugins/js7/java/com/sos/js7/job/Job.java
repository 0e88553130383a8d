package com.sos.js7.job;

import com.sos.commons.util.arguments.base.SOSArgumentHelper;
import com.sos.js7.job.exception.JobArgumentException;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import js7.launcher.forjava.internal.BlockingInternalJob;
import stepwell.host.Dialect;

/** The base class of a JS7 job. One instance serves all the orders of its job. */
public abstract class Job<A extends JobArguments> implements BlockingInternalJob {
    public static final String OPERATION_CANCEL_KILL = "cancel/kill";

    private JobEnvironment<A> environment;
    private Class<A> argumentsClass;

    public Job() {}

    public Job(JobContext context) {}

    public abstract void processOrder(OrderProcessStep<A> step) throws Exception;

    /** Called before the first order. */
    public void onStart() throws Exception {}

    /** Called when the host stops. */
    public void onStop() throws Exception {}

    /** Called on another thread at a timeout or a cancel, before the step's own is interrupted. */
    public void onProcessOrderCanceled(OrderProcessStep<A> step) throws Exception {}

    /** The name of onProcessOrderCanceled before JS7 2.8.2. Both are called. */
    public void onOrderProcessCancel(OrderProcessStep<A> step) throws Exception {}

    /** Returns the object that takes this order's arguments, or null to have one made. */
    public A beforeCreateJobArguments(List<JobArgumentException> problems, OrderProcessStep<A> step) throws Exception {
        return null;
    }

    /** The name of beforeCreateJobArguments before JS7 2.8.2. Both are called. */
    public A onCreateJobArguments(List<JobArgumentException> problems, OrderProcessStep<A> step) throws Exception {
        return null;
    }

    public JobEnvironment<A> getJobEnvironment() {
        return environment;
    }

    public void stop() throws Exception {
        onStop();
    }

    protected void setJobEnvironment(JobEnvironment<A> environment) {
        this.environment = environment;
    }

    protected void cancelProcessOrder(OrderProcessStep<A> step) {
        try {
            try {
                onProcessOrderCanceled(step);
            } finally {
                onOrderProcessCancel(step);
            }
        } catch (Exception thrown) {
            step.getLogger().error("[" + OPERATION_CANCEL_KILL + "]", thrown);
        }
    }

    /** The first type argument of the nearest superclass that has any. The name is spelt as in JS7. */
    @SuppressWarnings("unchecked")
    protected Class<A> getJobArgumensClass() throws JobArgumentException {
        for (Class<?> type = getClass(); argumentsClass == null && type != Job.class; type = type.getSuperclass()) {
            if (type.getGenericSuperclass() instanceof ParameterizedType generic) {
                for (Type each : generic.getActualTypeArguments()) {
                    Type raw = each instanceof ParameterizedType inner ? inner.getRawType() : each;
                    if (argumentsClass == null && raw instanceof Class<?> named
                            && JobArguments.class.isAssignableFrom(named)) {
                        argumentsClass = (Class<A>) named;
                    }
                }
            }
        }
        return argumentsClass == null ? (Class<A>) JobArguments.class : argumentsClass;
    }

    protected A createDeclaredJobArguments(List<JobArgumentException> problems, OrderProcessStep<A> step, A made)
            throws Exception {
        A arguments = made == null ? Dialect.instantiate(getJobArgumensClass()) : made;
        return setDeclaredJobArguments(problems, arguments, step.given, step);
    }

    /** The values that are given outrank all others. */
    protected A setDeclaredJobArguments(List<JobArgumentException> problems, A arguments, Map<String, Object> given,
            OrderProcessStep<A> step) throws Exception {
        step.bind(arguments, given == null ? Map.of() : given);
        return arguments;
    }

    protected <V> void setDeclaredJobArgument(
            Map<String, Object> given, JobArgument<V> argument, Field field, OrderProcessStep<A> step) throws Exception {
        if (field != null) {
            SOSArgumentHelper.takeType(argument, field);
        }
        Binding binding = new Binding(step.python, List.of(argument), given == null ? Map.of() : given, null);
        if (!binding.errors.isEmpty()) {
            throw new JobArgumentException(String.join("; ", binding.errors));
        }
    }
}
