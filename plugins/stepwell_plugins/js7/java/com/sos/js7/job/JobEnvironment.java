package com.sos.js7.job;

import java.nio.charset.Charset;
import java.util.Map;

/** What is the same for all the orders of a job. */
public class JobEnvironment<A extends JobArguments> {
    private final String jobKey;
    private final A declaredArguments;
    private final Map<String, Object> allArguments;

    JobEnvironment(String jobKey, A declaredArguments, Map<String, Object> allArguments) {
        this.jobKey = jobKey;
        this.declaredArguments = declaredArguments;
        this.allArguments = allArguments;
    }

    public A getDeclaredArguments() {
        return declaredArguments;
    }

    public Map<String, Object> getAllArgumentsAsNameValueMap() {
        return allArguments;
    }

    public Charset getSystemEncoding() {
        return Charset.defaultCharset();
    }

    public String getJobKey() {
        return jobKey;
    }
}
