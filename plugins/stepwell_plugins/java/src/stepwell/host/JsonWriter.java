package stepwell.host;

import java.io.File;
import java.lang.reflect.Array;
import java.net.URI;
import java.nio.file.Path;
import java.time.temporal.TemporalAccessor;
import java.util.HexFormat;
import java.util.Map;
import java.util.UUID;
import stepwell.StepwellException;

/** The JDK has no JSON, and a library of ours on the class path could clash with the user's. */
final class JsonWriter {
    private static final int DEEPEST = 200;  // above the host's own limit, and enough to stop at a cycle

    private final StringBuilder out = new StringBuilder();

    static String write(Object value) {
        JsonWriter writer = new JsonWriter();
        writer.value(value, 0);
        return writer.out.toString();
    }

    static boolean isText(Object value) {
        return value instanceof CharSequence || value instanceof Character || value instanceof Enum
            || value instanceof Path || value instanceof File || value instanceof URI || value instanceof UUID
            || value instanceof TemporalAccessor;
    }

    private void value(Object value, int depth) {
        if (depth > DEEPEST) {
            throw new StepwellException("the value is nested more than 100 deep");
        } else if (value == null || value instanceof Boolean) {
            out.append(value);
        } else if (value instanceof Remote remote && depth <= 1) {  // an argument itself, not a part of one
            out.append(remote.handle);
        } else if (value instanceof Number number) {
            if ((value instanceof Double || value instanceof Float) && !Double.isFinite(number.doubleValue())) {
                throw new StepwellException("JSON has no number " + value);
            }
            out.append(value);
        } else if (isText(value)) {
            text(value.toString());
        } else if (value instanceof Map<?, ?> map) {
            out.append('{');
            map.forEach((key, item) -> {
                text(String.valueOf(key));
                out.append(':');
                item(item, depth);
            });
            close('}');
        } else if (value instanceof Iterable<?> items) {
            out.append('[');
            items.forEach(item -> item(item, depth));
            close(']');
        } else if (value.getClass().isArray()) {
            out.append('[');
            for (int i = 0; i < Array.getLength(value); i++) {
                item(Array.get(value, i), depth);
            }
            close(']');
        } else {
            throw new StepwellException("a " + value.getClass().getName()
                + " is not a JSON value; convert it to text, a number, a list or a map");
        }
    }

    private void item(Object item, int depth) {
        value(item, depth + 1);
        out.append(',');
    }

    private void close(char bracket) {
        if (out.charAt(out.length() - 1) == ',') {
            out.setLength(out.length() - 1);
        }
        out.append(bracket);
    }

    private void text(String text) {
        out.append('"');
        int written = 0;
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            // Half a surrogate pair would quietly turn into a question mark.
            if (c < ' ' || c == '"' || c == '\\' || Character.isSurrogate(c)) {
                out.append(text.substring(written, i)).append('\\');
                written = i + 1;
                int known = "\"\\\n\r\t".indexOf(c);
                if (known >= 0) {
                    out.append("\"\\nrt".charAt(known));
                } else {
                    out.append('u').append(HexFormat.of().toHexDigits(c));
                }
            }
        }
        out.append(text.substring(written)).append('"');
    }
}
