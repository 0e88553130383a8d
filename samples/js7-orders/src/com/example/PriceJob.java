package com.example;

import com.sos.js7.job.Job;
import com.sos.js7.job.OrderProcessStep;
import java.math.BigDecimal;
import java.math.RoundingMode;

/** Works out what a print order costs. */
public class PriceJob extends Job<PriceArguments> {
    public PriceJob(JobContext context) {
        super(context);
    }

    @Override
    public void processOrder(OrderProcessStep<PriceArguments> step) {
        PriceArguments arguments = step.getDeclaredArguments();
        BigDecimal net = arguments.unitPrice.getValue().multiply(BigDecimal.valueOf(arguments.copies.getValue()));
        BigDecimal gross = net.multiply(arguments.tax.getValue().factor).setScale(2, RoundingMode.HALF_UP);
        step.getLogger().info("%s pays %s", arguments.customer.getValue(), gross);
        step.getOutcome().putVariable("gross", gross);
    }
}
