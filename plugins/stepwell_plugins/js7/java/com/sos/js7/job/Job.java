package com.sos.js7.job;

/** The base class of a JS7 job. One instance serves all the orders of its element. */
public abstract class Job<A extends JobArguments> {
    public abstract void processOrder(OrderProcessStep<A> step) throws Exception;
}
