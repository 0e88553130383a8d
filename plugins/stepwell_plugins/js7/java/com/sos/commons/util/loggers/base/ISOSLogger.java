package com.sos.commons.util.loggers.base;

public interface ISOSLogger {
    void info(Object message);

    void info(String format, Object... arguments);

    void debug(Object message);

    void debug(String format, Object... arguments);

    void trace(Object message);

    void trace(String format, Object... arguments);

    void warn(Object message);

    void warn(String format, Object... arguments);

    void warn(String message, Throwable thrown);

    void error(Object message);

    void error(String format, Object... arguments);

    void error(String message, Throwable thrown);

    void error(Throwable thrown);

    boolean isDebugEnabled();

    boolean isTraceEnabled();
}
