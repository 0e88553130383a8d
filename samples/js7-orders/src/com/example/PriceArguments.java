package com.example;

import com.sos.js7.job.JobArgument;
import com.sos.js7.job.JobArguments;
import java.math.BigDecimal;
import java.util.List;

public class PriceArguments extends JobArguments {
    enum Tax {
        STANDARD("1.19"), REDUCED("1.07");

        final BigDecimal factor;

        Tax(String factor) {
            this.factor = new BigDecimal(factor);
        }
    }

    final JobArgument<String> customer = new JobArgument<>("customer", true);
    final JobArgument<Integer> copies = new JobArgument<>("copies", true, List.of("quantity"));
    final JobArgument<BigDecimal> unitPrice = new JobArgument<>("unit_price", false, new BigDecimal("0.15"));
    final JobArgument<Tax> tax = new JobArgument<>("tax", false, Tax.STANDARD);
}
