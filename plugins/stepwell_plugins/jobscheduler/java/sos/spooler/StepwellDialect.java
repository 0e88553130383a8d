package sos.spooler;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import stepwell.Step;
import stepwell.host.Dialect;
import stepwell.host.Program;

/** Calls one hook at a time. Python decides which. */
public final class StepwellDialect implements Dialect {
    @Override
    public Program adapt(Class<?> type, Map<String, Object> options) {
        return IJob_impl.class.isAssignableFrom(type) || IMonitor_impl.class.isAssignableFrom(type) ? new Hooks(type) : null;
    }

    private static final class Hooks implements Program {
        private final Class<?> type;
        private Object instance;

        Hooks(Class<?> type) {
            this.type = type;
        }

        @Override
        public Set<Entry> entries() {
            return Set.of(Entry.RUN);
        }

        @Override
        public boolean call(Entry entry, stepwell.Job job, Step step, boolean ok) throws Exception {
            List<?> request = Remote.request();
            switch ((String) request.get(0)) {
                case "start" -> start(request);
                case "spooler_init" -> { return job().spooler_init(); }
                case "spooler_open" -> { return job().spooler_open(); }
                case "spooler_process" -> { return job().spooler_process(); }
                case "spooler_close" -> job().spooler_close();
                case "spooler_on_success" -> job().spooler_on_success();
                case "spooler_on_error" -> job().spooler_on_error();
                case "spooler_exit" -> job().spooler_exit();
                case "spooler_task_before" -> { return monitor().spooler_task_before(); }
                case "spooler_process_before" -> { return monitor().spooler_process_before(); }
                case "spooler_process_after" -> { return monitor().spooler_process_after((Boolean) request.get(1)); }
                case "spooler_task_after" -> monitor().spooler_task_after();
                default -> throw new IllegalArgumentException(request.toString());
            }
            return true;
        }

        private void start(List<?> request) throws Exception {
            instance = Dialect.instantiate(type);
            ((HasInitializeSpoolerVariables) instance).initializeSpoolerVariables(
                    Remote.wrap(request.get(4), Log::new), Remote.wrap(request.get(1), Spooler::new),
                    Remote.wrap(request.get(3), Job::new), Remote.wrap(request.get(2), Task::new));
            Remote.declare(Arrays.stream(type.getMethods()).filter(Hooks::matters).map(Method::getName).toList());
        }

        /** An inherited hook does nothing, except that `spooler_process` fails the order. */
        private static boolean matters(Method method) {
            boolean isInherited = method.getDeclaringClass().getPackage() == Job_impl.class.getPackage();
            return method.getName().equals("spooler_process") || method.getName().startsWith("spooler_") && !isInherited;
        }

        private IJob_impl job() {
            return (IJob_impl) instance;
        }

        private IMonitor_impl monitor() {
            return (IMonitor_impl) instance;
        }
    }
}
