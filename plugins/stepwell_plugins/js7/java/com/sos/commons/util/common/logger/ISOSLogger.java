package com.sos.commons.util.common.logger;

/** The name before JS7 2.8. */
public interface ISOSLogger extends com.sos.commons.util.loggers.base.ISOSLogger {}
