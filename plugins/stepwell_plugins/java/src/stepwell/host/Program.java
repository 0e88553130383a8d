package stepwell.host;

import java.util.Set;
import stepwell.Job;
import stepwell.Step;

/** A user's class, made ready to run. */
public interface Program {
    /** In the order of the Python side's entries. */
    enum Entry { RUN, BEFORE, AFTER, TICK }

    Set<Entry> entries();

    /** Returns a monitor's verdict, and otherwise true. */
    boolean call(Entry entry, Job job, Step step, boolean ok) throws Exception;

    /** Whether its fields persist by contract, so that one worker must run all its steps. */
    default boolean isSerial() {
        return false;
    }

    /** The step's time is up. Called on another thread, before the step's own is interrupted. */
    default void cancel() throws Exception {}

    default void close() throws Exception {}
}
