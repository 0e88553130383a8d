package com.sos.commons.util.common;

/** The name before JS7 2.8. */
public abstract class ASOSArguments extends com.sos.commons.util.arguments.base.ASOSArguments {}
