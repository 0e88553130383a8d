package stepwell.host;

import java.util.EnumSet;
import java.util.Set;
import stepwell.Job;
import stepwell.Monitor;
import stepwell.Script;
import stepwell.Step;
import stepwell.StepwellException;
import stepwell.Ticker;

/** A class that implements our own interfaces. */
final class NativeProgram implements Program {
    private final Set<Entry> entries = EnumSet.noneOf(Entry.class);
    private final Object instance;

    NativeProgram(Class<?> type) throws ReflectiveOperationException {
        if (Script.class.isAssignableFrom(type)) {
            entries.add(Entry.RUN);
        }
        if (Monitor.class.isAssignableFrom(type)) {
            entries.addAll(Set.of(Entry.BEFORE, Entry.AFTER));
        }
        if (Ticker.class.isAssignableFrom(type)) {
            entries.add(Entry.TICK);
        }
        if (entries.isEmpty()) {
            throw new StepwellException(type.getName() + " must implement stepwell.Script, Monitor or Ticker");
        }
        instance = Dialect.instantiate(type);
    }

    @Override
    public Set<Entry> entries() {
        return entries;
    }

    @Override
    public boolean call(Entry entry, Job job, Step step, boolean ok) throws Exception {
        switch (entry) {
            case BEFORE:
                return ((Monitor) instance).before(job, step);
            case AFTER:
                return ((Monitor) instance).after(job, step, ok);
            case TICK:
                ((Ticker) instance).tick(step);
                return true;
            default:
                ((Script) instance).run(job, step);
                return true;
        }
    }

    @Override
    public void close() throws Exception {
        if (instance instanceof AutoCloseable resource) {
            resource.close();
        }
    }
}
