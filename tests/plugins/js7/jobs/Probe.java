import com.sos.commons.credentialstore.CredentialStoreArguments;
import com.sos.commons.util.arguments.base.SOSArgument.DisplayMode;
import com.sos.commons.util.common.ASOSArguments;
import com.sos.commons.util.common.SOSArgument;
import com.sos.commons.util.common.SOSArgumentHelper;
import com.sos.jitl.jobs.fileordervariablesjob.FileOrderVariablesJob;
import com.sos.js7.job.*;
import com.sos.js7.job.exception.*;
import java.io.File;
import java.math.BigDecimal;
import java.net.URI;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.util.*;

/** Does what its argument `do` says. */
public class Probe extends ProbeBase<Probe.Arguments> {
    enum Colour { RED, GREEN }

    static class Mail extends ASOSArguments {
        private final SOSArgument<Integer> port = new SOSArgument<>("port", false, 25);
        private final SOSArgument<String> pin = new SOSArgument<>("pin", false, SOSArgumentHelper.DisplayMode.MASKED);
    }

    static class Inherited extends JobArguments {
        private final JobArgument<String> action = new JobArgument<>("do", true);
        private final JobArgument<String> nameless = new JobArgument<>(null, true);

        Inherited() {
            super(new Mail(), new CredentialStoreArguments());
        }
    }

    static class Arguments extends Inherited {
        static JobArgument<String> shared = new JobArgument<>("shared");
        JobArgument<String> text = new JobArgument<>("text", false, "default", List.of("alias"));
        JobArgument<String> password = new JobArgument<>("password", false, DisplayMode.MASKED);
        JobArgument<Boolean> flag = new JobArgument<>("flag");
        JobArgument<Integer> integer = new JobArgument<>("integer");
        JobArgument<Long> whole = new JobArgument<>("whole");
        JobArgument<Double> real = new JobArgument<>("real");
        JobArgument<BigDecimal> money = new JobArgument<>("money");
        JobArgument<Path> path = new JobArgument<>("path");
        JobArgument<File> folder = new JobArgument<>("folder");
        JobArgument<URI> uri = new JobArgument<>("uri");
        JobArgument<Charset> charset = new JobArgument<>("charset");
        JobArgument<Colour> colour = new JobArgument<>("colour");
        JobArgument<List<Integer>> list = new JobArgument<>("list");
        JobArgument<Set<Colour>> set = new JobArgument<>("set");
        JobArgument<Map<String, Path>> map = new JobArgument<>("map");
    }

    public static class Inner extends Job<Arguments> {
        @Override
        public void onStop() {
            System.out.println("inner stops");
        }

        @Override
        public void processOrder(OrderProcessStep<Arguments> step) {
            Arguments arguments = step.getDeclaredArguments();
            step.getOutcome().putVariable("inner", arguments.text.getValue() + arguments.integer.getValue());
        }
    }

    private final String made;
    private String started = "";
    private int orders;

    public Probe() {
        made = "plainly";
    }

    public Probe(JobContext context) {
        super(context);
        made = "with a context";
    }

    @Override
    public void onStart() {
        started += getJobEnvironment().getDeclaredArguments().whole.getValue();
    }

    @Override
    public void onStop() throws Exception {
        Files.writeString(JobHelper.getAgentWorkDir().resolve("stopped"), "after " + orders);
    }

    @Override
    public Arguments onCreateJobArguments(List<JobArgumentException> problems, OrderProcessStep<Arguments> step) {
        if ("object".equals(step.getPreAssignedArgumentValue("do"))) {
            problems.add(new JobArgumentException("the job objects"));
        }
        Arguments arguments = new Arguments();
        arguments.setDynamicArguments(List.of(new JobArgument<>("dynamic", false, 1)));
        return arguments;
    }

    @Override
    public void onProcessOrderCanceled(OrderProcessStep<Arguments> step) {
        step.getLogger().info("new hook has " + step.getCancelableResource());
    }

    @Override
    public void onOrderProcessCancel(OrderProcessStep<Arguments> step) {
        step.getLogger().info("old hook");
    }

    @Override
    public void processOrder(OrderProcessStep<Arguments> step) throws Exception {
        OrderProcessStepOutcome outcome = step.getOutcome();
        OrderProcessStepLogger log = step.getLogger();
        Arguments arguments = step.getDeclaredArguments();
        orders++;
        switch (step.getDeclaredArgumentValueAsString("do")) {
            case "life" -> outcome.putVariable("life", List.of(made, started, orders, step.getOrderId()));
            case "types" -> {
                Map<String, String> types = new TreeMap<>();
                step.getAllArgumentsAsNameValueMap().forEach((name, value) -> types.put(name, typed(value)));
                outcome.putVariable("types", types);
                outcome.putVariable("port", step.getIncludedArguments(Mail.class).port.getValue());
            }
            case "return" -> {
                outcome.setReturnCode(100);
                outcome.putVariable("nothing", null);
                outcome.putVariable("date", new GregorianCalendar(2027, 2, 1, 9, 5).getTime());
                outcome.putVariable("list", List.of("a", 1));
                outcome.putVariable("map", Map.of("k", 1.5));
                outcome.putVariable("exact", new BigDecimal("12345678901234567.89"));
                outcome.putVariable("money", new BigDecimal("12.50"));
                outcome.putVariable("returnCode", "overwritten");
                outcome.getVariables().put("others", List.of(1.5f, Set.of("s"), Path.of("/p")));
            }
            case "fail" -> {
                outcome.putVariable("why", "kept");
                outcome.setFailed("on purpose");
            }
            case "throw" -> throw new JobException("boom");
            case "log" -> {
                log.info("100%");
                log.warn("%s of %d", "one", 2);
                log.debug("detail");
                log.trace("finer");
                log.error("trouble", new Exception("cause"));
                log.info(arguments.password + " " + arguments.password.getValue() + " " + step.getArgumentValue("pin"));
                step.getOut().print("out");
                step.getErr().print("err");
            }
            case "execute" -> {
                step.executeJob(Inner.class, Map.of("text", "given"));
                String file = step.getStep().createPathWithName("vars");
                Files.writeString(Path.of(file), "read=1");
                step.executeJob(FileOrderVariablesJob.class, Map.of("js7_source_file", file, "read", ""));
            }
            case "iterate" -> {
                arguments.list.applyValue("1;21;23");
                for (JobArgumentValueIterator values = arguments.list.newValueIterator("2"); values.hasNext();) {
                    values.set(values.nextWithoutPrefix());
                }
                outcome.putVariable("list", arguments.list.getValue());
            }
            case "send" -> {
                outcome.putVariable("size", Files.size(Path.of(step.getArgumentValueAsString("file"))));
                step.getJob().send("copy", step.getJob().getPath(), "renamed.txt");
            }
            case "hang" -> {
                step.setCancelableResource("the resource");
                try {
                    Thread.sleep(600_000);
                } catch (InterruptedException interrupted) {
                    log.info("interrupted");
                }
                while (arguments.flag.isTrue()) {
                    Thread.onSpinWait();
                }
            }
            default -> throw new IllegalArgumentException();
        }
    }

    private static String typed(Object value) {
        Object example = value instanceof Collection<?> items ? items.iterator().next()
            : value instanceof Map<?, ?> map ? map.values().iterator().next() : value;
        return value == null ? null : example.getClass().getSimpleName() + " " + value;
    }
}

abstract class ProbeBase<A extends JobArguments> extends Job<A> {
    ProbeBase() {}

    ProbeBase(JobContext context) {
        super(context);
    }
}
