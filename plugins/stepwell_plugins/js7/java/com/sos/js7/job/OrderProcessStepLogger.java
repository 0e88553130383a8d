package com.sos.js7.job;

import java.io.PrintWriter;
import java.io.StringWriter;
import stepwell.Logger;

/** JS7's names for the job's log. */
public class OrderProcessStepLogger {
    private final Logger log;

    protected OrderProcessStepLogger(Logger log) {
        this.log = log;
    }

    public void info(Object message) {
        log.info(String.valueOf(message));
    }

    public void info(String format, Object... arguments) {
        info((Object) formatted(format, arguments));
    }

    public void debug(Object message) {
        log.debug(String.valueOf(message));
    }

    public void debug(String format, Object... arguments) {
        debug((Object) formatted(format, arguments));
    }

    public void trace(Object message) {
        log.debug(String.valueOf(message));
    }

    public void trace(String format, Object... arguments) {
        trace((Object) formatted(format, arguments));
    }

    public void warn(Object message) {
        log.warn(String.valueOf(message));
    }

    public void warn(String format, Object... arguments) {
        warn((Object) formatted(format, arguments));
    }

    public void error(Object message) {
        log.error(String.valueOf(message));
    }

    public void error(String format, Object... arguments) {
        error((Object) formatted(format, arguments));
    }

    public void warn(String message, Throwable thrown) {
        log.warn(message + "\n" + stackTrace(thrown));
    }

    public void error(String message, Throwable thrown) {
        log.error(message + "\n" + stackTrace(thrown));
    }

    public void error(Throwable thrown) {
        log.error(stackTrace(thrown));
    }

    public boolean isDebugEnabled() {
        return true;
    }

    public boolean isTraceEnabled() {
        return true;
    }

    private static String formatted(String format, Object[] arguments) {
        return arguments.length == 0 ? format : String.format(format, arguments);
    }

    private static String stackTrace(Throwable thrown) {
        StringWriter trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        return trace.toString().strip();
    }
}
