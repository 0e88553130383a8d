package stepwell.host;

import stepwell.Step;

/** The Python half of a dialect. It is made at the first call, with the script, the worker and the step. */
public record Companion(String className, Step step) {
    /** The class is named as "module:Class". Arguments and result are JSON values. */
    @SuppressWarnings("unchecked")
    public <T> T call(String method, Object... arguments) {
        return (T) Bridge.python("invoke", className, step, method, arguments);
    }
}
