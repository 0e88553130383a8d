package com.sos.js7.job;

import java.io.PrintWriter;
import java.io.StringWriter;
import stepwell.host.Bridge;

/** JS7's names for the job's log. */
public class OrderProcessStepLogger implements com.sos.commons.util.common.logger.ISOSLogger {
    private JobArguments.LogLevel level;

    protected OrderProcessStepLogger() {}

    void setLevel(JobArguments.LogLevel level) {
        this.level = level;
    }

    public void info(Object message) {
        log("info", message);
    }

    public void info(String format, Object... arguments) {
        info((Object) formatted(format, arguments));
    }

    public void debug(Object message) {
        if (isDebugEnabled()) {
            log("debug", message);
        }
    }

    public void debug(String format, Object... arguments) {
        debug((Object) formatted(format, arguments));
    }

    public void trace(Object message) {
        if (isTraceEnabled()) {
            log("debug", message);
        }
    }

    public void trace(String format, Object... arguments) {
        trace((Object) formatted(format, arguments));
    }

    public void warn(Object message) {
        log("warning", message);
    }

    public void warn(String format, Object... arguments) {
        warn((Object) formatted(format, arguments));
    }

    public void error(Object message) {
        log("error", message);
    }

    public void error(String format, Object... arguments) {
        error((Object) formatted(format, arguments));
    }

    public void warn(String message, Throwable thrown) {
        log("warning", message + "\n" + stackTrace(thrown));
    }

    public void error(String message, Throwable thrown) {
        log("error", message + "\n" + stackTrace(thrown));
    }

    public void error(Throwable thrown) {
        log("error", stackTrace(thrown));
    }

    public boolean isDebugEnabled() {
        return level == JobArguments.LogLevel.DEBUG || isTraceEnabled();
    }

    public boolean isTraceEnabled() {
        return level == JobArguments.LogLevel.TRACE;
    }

    /** To the running step's log, so that a logger that a job has kept in a field goes on working. */
    private static void log(String level, Object message) {
        Bridge.python("log", level, Bridge.shown(String.valueOf(message)));
    }

    private static String formatted(String format, Object[] arguments) {
        return arguments == null || arguments.length == 0 ? format : String.format(format, arguments);
    }

    private static String stackTrace(Throwable thrown) {
        if (thrown == null) {
            return "";
        }
        StringWriter trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        return trace.toString().strip();
    }
}
