package com.sos.js7.job;

import com.sos.js7.job.exception.JobArgumentException;
import java.util.Map;
import java.util.Set;
import stepwell.Step;
import stepwell.host.Bridge;
import stepwell.host.Dialect;
import stepwell.host.Program;

/** Runs a subclass of Job as an element's script. */
public final class StepwellDialect implements Dialect {
    @Override
    public Program adapt(Class<?> type, Map<String, Object> options) throws Exception {
        if (!Job.class.isAssignableFrom(type)) {
            return null;
        }
        Lifecycle.constructorOf(type);
        return new Adapter<>(type);
    }

    /** For the built-in jobs, whose work Python does. */
    public static Object python(OrderProcessStep<?> step, String method) {
        return step.python.call(method, JobHelper.asJson(step.given));
    }

    /** For executeJob in a script. Returns JSON: the variables, the return code and the failure. */
    @SuppressWarnings({"unchecked", "rawtypes"})
    public static String execute(String className, long step, String given) throws Exception {
        OrderProcessStep<?> caller = new OrderProcessStep<>(new Step(step));
        caller.executeJob((Class) Class.forName(className), (Map) Bridge.python("stepwell.values:decode", given));
        return Bridge.shown(caller.result());
    }

    private static final class Adapter<A extends JobArguments> implements Program {
        private final Class<?> type;
        private Lifecycle<A> lifecycle;  // made when the first order arrives
        private String startFailure;
        private volatile OrderProcessStep<A> running;

        Adapter(Class<?> type) {
            this.type = type;
        }

        @Override
        public Set<Entry> entries() {
            return Set.of(Entry.RUN);
        }

        @Override
        public boolean isSerial() {
            return true;
        }

        @Override
        public boolean call(Entry entry, stepwell.Job job, Step step, boolean ok) throws Exception {
            OrderProcessStep<A> order = new OrderProcessStep<>(step);
            boolean threw = true;
            try {
                process(order);
                threw = false;
            } finally {
                running = null;
                order.conclude(threw);
            }
            return true;
        }

        private void process(OrderProcessStep<A> order) throws Exception {
            if (lifecycle == null) {
                lifecycle = Lifecycle.of(type);
                try {
                    lifecycle.start(order);
                } catch (Exception | LinkageError thrown) {
                    order.getLogger().error(thrown);
                    startFailure = "[onStart] " + stepwell.host.Failure.text(thrown);
                }
            }
            if (startFailure != null) {
                order.getOutcome().setFailed(startFailure);
                return;
            }
            running = order;
            try {
                if (!lifecycle.prepare(order)) {
                    return;
                }
            } catch (JobArgumentException refused) {  // the order's fault, so a stack trace would not help
                order.getOutcome().setFailed(refused.getClass().getSimpleName() + ": " + refused.getMessage());
                return;
            }
            lifecycle.job.processOrder(order);
        }

        @Override
        public void cancel() {
            OrderProcessStep<A> order = running;
            if (order != null) {
                order.cancelExecutedJob();
                lifecycle.job.cancelProcessOrder(order);
            }
        }

        @Override
        public void close() throws Exception {
            if (lifecycle != null) {
                lifecycle.job.stop();
            }
        }
    }
}
