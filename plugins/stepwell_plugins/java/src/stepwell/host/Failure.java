package stepwell.host;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import stepwell.StepwellException;

/** Describes what a user's class has thrown. */
public final class Failure {
    private static final int MOST_CAUSES = 20;

    private Failure() {}

    /** Returns JSON: the user's file and line, the chain of causes, and the stack trace. */
    static String describe(Throwable thrown, String className) {
        while ((thrown instanceof InvocationTargetException || thrown instanceof ExceptionInInitializerError)
                && thrown.getCause() != null) {
            thrown = thrown.getCause();
        }
        List<String> causes = new ArrayList<>();
        for (Throwable each = thrown; each != null && causes.size() < MOST_CAUSES; each = each.getCause()) {
            causes.add(text(each));
        }
        StringWriter trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        return JsonWriter.write(Arrays.asList(place(thrown, className), causes, trace.toString().strip()));
    }

    /** What was thrown, and what to do about it where that is known. */
    public static String text(Throwable thrown) {
        if (thrown instanceof ClassNotFoundException || thrown.getCause() instanceof ClassNotFoundException
                && thrown instanceof NoClassDefFoundError) {
            return thrown.getClass().getName() + ": " + String.valueOf(thrown.getMessage()).replace('/', '.')
                + "; add the jar or folder that holds it under `classpath:`, or with --classpath";
        }
        if (thrown instanceof UnsupportedClassVersionError) {
            return thrown + "; set JAVA_HOME to a newer JDK, or compile with --release " + Runtime.version().feature();
        }
        if (thrown instanceof IncompatibleClassChangeError) {  // a missing method or field, among others
            return thrown + "; the caller was compiled against another version of that class: put that version on"
                + " the class path, or compile again against the jar that `stepwell classpath` prints";
        }
        return thrown instanceof StepwellException ? thrown.getMessage() : thrown.toString();
    }

    /** The innermost frame in the script's own package, or else in anything on its class path. */
    private static String place(Throwable thrown, String className) {
        return Arrays.stream(thrown.getStackTrace())
            .filter(frame -> Host.LOADER_NAME.equals(frame.getClassLoaderName()) && frame.getLineNumber() > 0)
            .min(Comparator.comparing(frame -> !packageOf(frame.getClassName()).equals(packageOf(className))))
            .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
            .orElse(null);
    }

    private static String packageOf(String className) {
        return className.substring(0, className.lastIndexOf('.') + 1);
    }
}
