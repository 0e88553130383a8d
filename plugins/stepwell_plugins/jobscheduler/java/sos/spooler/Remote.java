package sos.spooler;

import java.lang.ref.Cleaner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongFunction;
import stepwell.host.Bridge;

/** Stands for a Python object, which does all the work. */
abstract class Remote {
    private static final String PYTHON = "stepwell_plugins.jobscheduler.running.java:JavaCode.";
    private static final Cleaner CLEANER = Cleaner.create();
    private static final Queue<Long> unused = new ConcurrentLinkedQueue<>();

    private final long handle;

    Remote(long handle) {
        this.handle = handle;
        CLEANER.register(this, () -> unused.add(handle));
    }

    final Object call(String member, Object... arguments) {
        List<Object> sent = new ArrayList<>();
        for (Object argument : arguments) {
            sent.add(argument instanceof Remote remote ? Map.of("handle", remote.handle)
                    : argument instanceof String[] words ? List.of(words) : argument);
        }
        return Bridge.python(PYTHON + "invoke", handle, member, sent);
    }

    static <T> T wrap(Object reply, LongFunction<T> constructor) {
        return reply == null ? null : constructor.apply((Long) ((Map<?, ?>) reply).get("handle"));
    }

    /** What Python wants done: a hook's name, and its arguments. */
    static List<?> request() {
        List<Long> handles = new ArrayList<>();
        for (Long handle = unused.poll(); handle != null; handle = unused.poll()) {
            handles.add(handle);
        }
        return (List<?>) Bridge.python(PYTHON + "request", handles);
    }

    static void declare(List<String> hooks) {
        Bridge.python(PYTHON + "declare", hooks);
    }
}
