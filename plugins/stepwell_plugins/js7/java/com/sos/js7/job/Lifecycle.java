package com.sos.js7.job;

import com.sos.js7.job.exception.JobArgumentException;
import com.sos.js7.job.exception.JobRequiredArgumentMissingException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import stepwell.StepwellException;
import stepwell.host.Dialect;

/** Takes one instance of a job from its start through its orders. */
final class Lifecycle<A extends JobArguments> {
    final Job<A> job;

    private Lifecycle(Job<A> job) {
        this.job = job;
    }

    /** As in JS7, a public constructor with a JobContext is preferred. */
    @SuppressWarnings({"unchecked", "rawtypes"})
    static <A extends JobArguments> Lifecycle<A> of(Class<?> type) throws Exception {
        java.lang.reflect.Constructor<?> constructor = constructorOf(type);
        constructor.setAccessible(true);  // the class itself need not be public
        try {
            Object[] context = constructor.getParameterCount() == 0 ? null : new Object[] {new Job.JobContext()};
            return new Lifecycle((Job) constructor.newInstance(context));
        } catch (InvocationTargetException wrapped) {
            throw wrapped.getCause() instanceof Exception cause ? cause : wrapped;
        }
    }

    static java.lang.reflect.Constructor<?> constructorOf(Class<?> type) {
        if (Modifier.isAbstract(type.getModifiers())) {
            throw new StepwellException(type.getName() + " is abstract");
        }
        try {
            return type.getConstructor(Job.JobContext.class);
        } catch (NoSuchMethodException none) {
            try {
                return type.getDeclaredConstructor();
            } catch (NoSuchMethodException neither) {
                throw new StepwellException(
                    type.getName() + " needs a public constructor that takes a JobContext, or nothing");
            }
        }
    }

    void start(OrderProcessStep<?> first) throws Exception {
        A arguments = Dialect.instantiate(job.getJobArgumensClass());
        Binding fixed = new Binding(first.python, arguments.stepwellArguments(), first.given, "JOB_ARGUMENT");
        Map<String, Object> all = new TreeMap<>();
        for (JobArgument<?> argument : fixed.all.values()) {
            if (!argument.getValueSource().isTypeJAVA()) {
                all.put(argument.getName(), argument.getValue());
            }
        }
        job.setJobEnvironment(new JobEnvironment<>(first.getWorkflowName() + ":" + first.getJobName(), arguments, all));
        job.onStart();
    }

    /** Gives the step its arguments, and returns whether processOrder is to be called. */
    boolean prepare(OrderProcessStep<A> step) throws Exception {
        List<JobArgumentException> problems = new ArrayList<>();
        A made = job.beforeCreateJobArguments(problems, step);
        A madeUnderOldName = job.onCreateJobArguments(problems, step);
        A arguments = job.createDeclaredJobArguments(problems, step, made == null ? madeUnderOldName : made);
        Binding binding = step.binding;
        for (JobArgumentException problem : problems) {
            binding.errors.add(problem.getMessage());
        }
        JobArguments.MockLevel mockLevel = arguments.getMockLevel().getValue();
        if (mockLevel == JobArguments.MockLevel.OFF && binding.missing.isEmpty() && binding.errors.isEmpty()) {
            return true;  // there is nothing to judge
        }
        List<?> verdict = step.python.call("verdict", mockLevel, binding.missing, binding.errors);
        if (verdict.get(0) instanceof String cause) {
            throw binding.missing.isEmpty() ? new JobArgumentException(cause)
                : new JobRequiredArgumentMissingException(String.join(", ", binding.missing), cause);
        }
        return (Boolean) verdict.get(1);
    }
}
