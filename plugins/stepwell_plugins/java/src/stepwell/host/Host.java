package stepwell.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import stepwell.Job;
import stepwell.Step;

/** What Python calls. Methods answer FAILED where the user's code has thrown; `failure` then has the details. */
public final class Host {
    static final String LOADER_NAME = "script";
    private static final int FAILED = -1;
    private static final long WATCH_MILLISECONDS = 100;
    private static final Program.Entry[] ENTRIES = Program.Entry.values();

    private record Loaded(Program program, ClassLoader loader, String className) {}

    private record Running(Program program, Thread thread, long deadline) {}

    private static final List<Loaded> loaded = new ArrayList<>();
    private static final Map<Object, Integer> numbers = new HashMap<>();
    private static final Printer out = new Printer("info");
    private static final Printer err = new Printer("warning");
    private static volatile Running running;
    private static String failure;

    private Host() {}

    public static void start() {
        System.setOut(new PrintStream(out, true, UTF_8));
        System.setErr(new PrintStream(err, true, UTF_8));
        Thread watch = new Thread(Host::watchTheClock, "stepwell-timeout");
        watch.setDaemon(true);
        watch.start();
    }

    /** Gives the class a loader of its own, and returns the program's number. An equal "instance" shares one. */
    @SuppressWarnings("unchecked")
    public static int load(String json) {
        Map<String, Object> options = (Map<String, Object>) JsonReader.read(json);
        String className = (String) options.get("class");
        Object instance = options.get("instance");
        if (instance != null && numbers.containsKey(instance)) {
            return numbers.get(instance);
        }
        try {
            List<URL> urls = new ArrayList<>();
            for (String entry : (List<String>) options.get("classpath")) {
                urls.add(Path.of(entry).toUri().toURL());
            }
            var loader = new URLClassLoader(LOADER_NAME, urls.toArray(new URL[0]), Host.class.getClassLoader());
            Thread.currentThread().setContextClassLoader(loader);
            registerDrivers(loader);
            loaded.add(new Loaded(adapt(Class.forName(className, true, loader), options), loader, className));
            numbers.put(instance, loaded.size() - 1);
            return loaded.size() - 1;
        } catch (Throwable thrown) {
            failure = Failure.describe(thrown, className);
            return FAILED;
        }
    }

    /** DriverManager looks for drivers once in a JVM's life, so it would miss those of every element but one. */
    private static void registerDrivers(URLClassLoader loader) {
        if (loader.findResource("META-INF/services/java.sql.Driver") == null) {
            return;
        }
        try {
            for (Iterator<?> drivers = ServiceLoader.load(java.sql.Driver.class, loader).iterator(); drivers.hasNext();) {
                drivers.next();
            }
        } catch (ServiceConfigurationError | LinkageError broken) {
            System.err.println("a JDBC driver does not load: " + broken);
        }
    }

    private static Program adapt(Class<?> type, Map<String, Object> options) throws Exception {
        for (Dialect dialect : ServiceLoader.load(Dialect.class, Host.class.getClassLoader())) {
            Program program = dialect.adapt(type, options);
            if (program != null) {
                return program;
            }
        }
        return new NativeProgram(type);
    }

    /** A bit for each entry that the program has, and above those one for being serial. */
    public static int traits(int number) {
        Program program = loaded.get(number).program();
        int entries = 0;
        for (Program.Entry entry : program.entries()) {
            entries |= 1 << entry.ordinal();
        }
        return program.isSerial() ? entries | 1 << ENTRIES.length : entries;
    }

    public static int call(int number, int entry, long job, long step, boolean ok, double secondsLeft) {
        Loaded target = loaded.get(number);
        Thread.currentThread().setContextClassLoader(target.loader());
        watch(target.program(), secondsLeft);
        try {
            return target.program().call(ENTRIES[entry], job == 0 ? null : new Job(job), new Step(step), ok) ? 1 : 0;
        } catch (Throwable thrown) {
            failure = Failure.describe(thrown, target.className());
            return FAILED;
        } finally {
            leave();
        }
    }

    /** A step in another language is about to call Java, which must not block it beyond its time. */
    public static void enter(double secondsLeft) {
        watch(null, secondsLeft);
    }

    public static void leave() {
        running = null;
        Thread.interrupted();  // a flag that is left set must not hit the next job
        out.close();
        err.close();
    }

    private static void watch(Program program, double secondsLeft) {
        running = new Running(program, Thread.currentThread(), System.nanoTime() + (long) (secondsLeft * 1e9));
    }

    public static String failure() {
        return failure;
    }

    public static void close(int number) {
        Loaded target = loaded.set(number, null);
        if (target == null) {  // another element has closed their instance
            return;
        }
        try {
            Thread.currentThread().setContextClassLoader(target.loader());
            target.program().close();
        } catch (Exception | LinkageError thrown) {
            thrown.printStackTrace();
        }
    }

    private static void watchTheClock() {
        Running cancelled = null;
        Running seen = null;
        while (true) {
            try {
                Thread.sleep(WATCH_MILLISECONDS);
                Running step = running;
                // Python has the last word: it knows of a cancel, and stops the clock while the step waits for its turn.
                boolean isSlow = step != null && (step == seen || System.nanoTime() - step.deadline() > 0);
                seen = step;
                if (isSlow && step != cancelled && (Boolean) Bridge.python("is_overdue") && step == running) {
                    cancelled = step;
                    try {
                        if (step.program() != null) {
                            Thread.currentThread().setContextClassLoader(step.thread().getContextClassLoader());
                            step.program().cancel();
                        }
                    } finally {
                        step.thread().interrupt();
                    }
                }
            } catch (Throwable thrown) {
                thrown.printStackTrace();
            }
        }
    }
}
