package stepwell.host;

import stepwell.Step;

/** The Python half of a dialect. It is made with the script, the worker and the step, and lives until that ends. */
public final class Companion extends Remote {
    /** The class is named as "module:Class". */
    public Companion(String className, Step step) {
        super((Long) Bridge.python("create", className, step));
    }

    /** Arguments and result are JSON values. */
    @SuppressWarnings("unchecked")
    public <T> T call(String method, Object... arguments) {
        return (T) Bridge.python("invoke", this, method, arguments);
    }
}
