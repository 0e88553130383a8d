package stepwell.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import stepwell.StepwellException;

/** Carries calls to Python. */
public final class Bridge {
    private Bridge() {}

    private static native byte[] exchange(int member, byte[] request, int length);

    /** Calls a member of the API by its number. The first argument is the object. */
    public static synchronized Object call(int member, Object... arguments) {
        byte[] request = JsonWriter.write(arguments).getBytes(UTF_8);
        byte[] reply = exchange(member, request, request.length);
        if (reply == null) {
            return null;
        }
        Object result = JsonReader.read(new String(reply, UTF_8));
        if (result instanceof String error) {
            throw new StepwellException(error);
        }
        return ((List<?>) result).get(0);
    }

    /** Calls a Python function. The first argument is its name among the JVM's functions, or "module:function". */
    public static Object python(Object... nameAndArguments) {
        return call(-1, nameAndArguments);
    }

    public static <T> T object(Object handle, LongFunction<T> wrap) {
        return handle.equals(0L) ? null : wrap.apply((Long) handle);
    }

    public static <T> List<T> objects(Object handles, LongFunction<T> wrap) {
        List<T> objects = new ArrayList<>();
        for (Object handle : (List<?>) handles) {
            objects.add(object(handle, wrap));
        }
        return objects;
    }

    /** For a parameter that takes any JSON value, where an object's handle would pass for a number. */
    public static Object json(Object value) {
        return value instanceof Remote ? List.of(value) : value;  // which the writer refuses
    }

    public static OffsetDateTime time(Object text) {
        return text == null ? null : OffsetDateTime.parse((String) text);
    }

    /** JSON has no infinity, so it comes as text. */
    public static Double real(Object number) {
        return number == null ? null : Double.valueOf(number.toString());
    }

    /** Any object as a log shows it: as JSON if it is that, like in the other languages. */
    public static String shown(Object value) {
        try {
            String text = JsonWriter.isText(value) || value instanceof Remote ? value.toString() : JsonWriter.write(value);
            return new String(text.getBytes(UTF_8), UTF_8);  // half a surrogate pair is no reason to fail
        } catch (StepwellException notJson) {
            return value.toString();
        }
    }
}
