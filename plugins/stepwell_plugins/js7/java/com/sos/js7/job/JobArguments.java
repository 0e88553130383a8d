package com.sos.js7.job;

/** The type argument of a job that declares no arguments of its own. */
public class JobArguments {}
