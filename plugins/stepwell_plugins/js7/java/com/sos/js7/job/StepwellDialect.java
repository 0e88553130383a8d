package com.sos.js7.job;

import java.util.Map;
import java.util.Set;
import stepwell.Step;
import stepwell.host.Dialect;
import stepwell.host.Program;

/** Runs a subclass of Job as an element's script. */
public final class StepwellDialect implements Dialect {
    @Override
    public Program adapt(Class<?> type, Map<String, Object> options) throws Exception {
        return Job.class.isAssignableFrom(type) ? new Adapter<>((Job<?>) Dialect.instantiate(type)) : null;
    }

    private record Adapter<A extends JobArguments>(Job<A> instance) implements Program {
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
                instance.processOrder(order);
                threw = false;
            } finally {
                order.getOutcome().handOver(step.getOutcome(), threw);
            }
            return true;
        }
    }
}
