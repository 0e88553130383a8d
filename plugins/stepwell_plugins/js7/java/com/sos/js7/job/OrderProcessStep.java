package com.sos.js7.job;

import com.sos.commons.util.arguments.base.ASOSArguments;
import com.sos.js7.job.exception.JobArgumentException;
import com.sos.js7.job.exception.JobProblemException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import stepwell.Step;
import stepwell.StepwellException;
import stepwell.host.Bridge;
import stepwell.host.Companion;
import stepwell.host.Dialect;

/** JS7's names for the step. Its Python companion knows the order, and where each value comes from. */
public class OrderProcessStep<A extends JobArguments> extends ArgumentViews {
    private static final String DEFAULT_RESOURCE = "default";

    final Map<String, Object> given;  // by executeJob
    private final Step step;
    private final OrderProcessStepLogger logger;
    private final OrderProcessStepOutcome outcome;
    private final Map<String, Object> cancelables = Collections.synchronizedMap(new LinkedHashMap<>());
    private final boolean isExecuted;
    private volatile Runnable cancelExecutedJob;
    private Map<String, String> facts;
    private PrintWriter out;
    private PrintWriter err;
    private A arguments;

    protected OrderProcessStep(Step step) {
        super(new Companion("stepwell_plugins.js7.jobs.java:JavaProcessing", step));
        this.step = step;
        logger = new OrderProcessStepLogger();
        outcome = new OrderProcessStepOutcome();
        given = Map.of();
        isExecuted = false;
    }

    private OrderProcessStep(OrderProcessStep<?> caller, Map<String, Object> given) {
        super(caller.python);
        step = caller.step;
        logger = caller.logger;
        outcome = caller.outcome;
        this.given = given;
        isExecuted = true;
    }

    /** Stepwell's own view of the order, which can send files. JS7 has no such method. */
    public stepwell.Job getJob() {
        return step.getJob();
    }

    /** Stepwell's own view of the step. JS7 has no such method. */
    public Step getStep() {
        return step;
    }

    public OrderProcessStepLogger getLogger() {
        return logger;
    }

    public OrderProcessStepOutcome getOutcome() {
        return outcome;
    }

    public A getDeclaredArguments() {
        return arguments;
    }

    public String getControllerId() {
        return fact("controllerId");
    }

    public String getAgentId() throws JobProblemException {
        return fact("agentId");
    }

    public String getOrderId() {
        return fact("orderId");
    }

    public String getJobName() throws JobProblemException {
        return fact("jobName");
    }

    public String getJobInstructionLabel() {
        return fact("jobInstructionLabel");
    }

    public String getWorkflowPath() {
        return fact("workflowPath");
    }

    public String getWorkflowName() {
        return fact("workflowName");
    }

    public String getWorkflowVersionId() {
        return fact("workflowVersionId");
    }

    public String getWorkflowPosition() {
        return fact("workflowPosition");
    }

    private String fact(String name) {
        if (facts == null) {
            facts = python.call("facts");
        }
        return facts.get(name);
    }

    public PrintWriter getOut() {
        return out != null ? out : (out = new PrintWriter(System.out, true));
    }

    public PrintWriter getErr() {
        return err != null ? err : (err = new PrintWriter(new stepwell.host.Printer("error"), true));
    }

    public void setCancelableResource(Object resource) {
        addCancelableResource(DEFAULT_RESOURCE, resource);
    }

    public void addCancelableResource(String name, Object resource) {
        cancelables.put(name, resource);
    }

    public Object getCancelableResource() {
        return cancelables.get(DEFAULT_RESOURCE);
    }

    public Map<String, Object> getCancelableResources() {
        return cancelables;
    }

    /** A group that the job does not include comes with its defaults. */
    public <T extends ASOSArguments> T getIncludedArguments(Class<T> type) throws JobArgumentException {
        for (ASOSArguments group : groups()) {
            if (type.isInstance(group)) {
                return type.cast(group);
            }
        }
        try {
            return Dialect.instantiate(type);
        } catch (ReflectiveOperationException thrown) {
            throw new JobArgumentException("cannot create " + type.getName(), thrown);
        }
    }

    /** By its identifier, or by the CLASS_KEY that its class declares. */
    public ASOSArguments getIncludedArguments(String key) throws JobArgumentException {
        for (ASOSArguments group : groups()) {
            if (key.equals(group.getIdentifier()) || key.equals(classKey(group))) {
                return group;
            }
        }
        throw new JobArgumentException("the job includes no arguments '" + key + "'");
    }

    private List<ASOSArguments> groups() {
        return arguments == null ? List.of() : arguments.stepwellGroups();
    }

    private static Object classKey(ASOSArguments group) {
        try {
            return group.getClass().getField("CLASS_KEY").get(null);
        } catch (ReflectiveOperationException none) {
            return null;
        }
    }

    public <AJ extends JobArguments> void executeJob(Class<? extends Job<AJ>> type) throws Exception {
        executeJob(type, Map.of());
    }

    public <AJ extends JobArguments> void executeJob(Class<? extends Job<AJ>> type, JobArgument<?>... arguments)
            throws Exception {
        executeJob(type, Arrays.asList(arguments));
    }

    public <AJ extends JobArguments> void executeJob(Class<? extends Job<AJ>> type, Collection<JobArgument<?>> arguments)
            throws Exception {
        executeJob(type, JobHelper.asNameValueMap(arguments == null ? null : new ArrayList<>(arguments)));
    }

    /** Runs a new instance of another job within this step, with this step's log and outcome. */
    public <AJ extends JobArguments> void executeJob(Class<? extends Job<AJ>> type, Map<String, Object> arguments)
            throws Exception {
        OrderProcessStep<AJ> inner = new OrderProcessStep<>(this, arguments == null ? Map.of() : arguments);
        Lifecycle<AJ> lifecycle = Lifecycle.of(type);
        try {
            lifecycle.start(inner);
            cancelExecutedJob = () -> {
                inner.cancelExecutedJob();
                lifecycle.job.cancelProcessOrder(inner);
            };
            if (lifecycle.prepare(inner)) {
                lifecycle.job.processOrder(inner);
            }
        } finally {
            cancelExecutedJob = null;
            inner.flush();
            lifecycle.job.stop();
        }
    }

    void cancelExecutedJob() {
        Runnable cancel = cancelExecutedJob;
        if (cancel != null) {
            cancel.run();
        }
    }

    void bind(A arguments, Map<String, Object> given) {
        this.arguments = arguments;
        binding = new Binding(python, arguments.stepwellArguments(), given, null);
        if (!isExecuted) {
            logger.setLevel(arguments.getLogLevel().getValue());
        }
    }

    void conclude(boolean threw) {
        try {
            handOver(threw);
        } catch (StepwellException refused) {
            if (!outcome.getVariables().entrySet().removeIf(this::refuses)) {
                throw refused;
            }
            handOver(threw);
        }
    }

    /** A value that no variable can hold fails the step by name, and does not take the others with it. */
    private boolean refuses(Map.Entry<String, Object> variable) {
        try {
            Map<String, Object> alone = Collections.singletonMap(variable.getKey(), variable.getValue());
            Bridge.python("stepwell.values:plain", JobHelper.asJson(alone));
            return false;
        } catch (StepwellException refused) {
            String cause = "variable '" + variable.getKey() + "' cannot be returned: " + refused.getMessage();
            if (outcome.isFailed()) {
                logger.error(cause);
            } else {
                outcome.setFailed(cause);
            }
            return true;
        }
    }

    private void handOver(boolean threw) {
        List<Object> result = result();
        python.call("conclude", result.get(0), result.get(1), result.get(2), threw);
    }

    /** The variables, the return code, and the failure or null. */
    List<Object> result() {
        flush();
        String failure = outcome.isFailed() ? Objects.toString(outcome.getMessage(), "") : null;
        return Arrays.asList(JobHelper.asJson(outcome.getVariables()), outcome.getReturnCode(), failure);
    }

    private void flush() {
        if (out != null) {
            out.flush();
        }
        if (err != null) {
            err.close();
        }
    }
}
