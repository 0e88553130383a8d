package stepwell.host;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the JSON that Python has just written, which is well-formed and has no spaces. */
final class JsonReader {
    private static final int DIGITS_OF_ANY_LONG = 18;

    private final String in;
    private int at;

    private JsonReader(String in) {
        this.in = in;
    }

    static Object read(String json) {
        return new JsonReader(json).value();
    }

    private Object value() {
        if (skip('[')) {
            List<Object> list = new ArrayList<>();
            while (!skip(']')) {
                list.add(value());
                skip(',');
            }
            return list;
        }
        if (skip('{')) {
            Map<String, Object> map = new LinkedHashMap<>();
            while (!skip('}')) {
                String key = (String) value();
                skip(':');
                map.put(key, value());
                skip(',');
            }
            return map;
        }
        if (skip('"')) {
            return text();
        }
        return skip("null") ? null : skip("true") ? Boolean.TRUE : skip("false") ? Boolean.FALSE : number();
    }

    private boolean skip(char sign) {
        boolean found = in.charAt(at) == sign;
        at += found ? 1 : 0;
        return found;
    }

    private boolean skip(String word) {
        boolean found = in.startsWith(word, at);
        at += found ? word.length() : 0;
        return found;
    }

    private String text() {
        StringBuilder text = null;  // most texts have no escapes
        while (true) {
            int start = at;
            while (in.charAt(at) != '"' && in.charAt(at) != '\\') {
                at++;
            }
            String run = in.substring(start, at);
            if (skip('"')) {
                return text == null ? run : text.append(run).toString();
            }
            text = text == null ? new StringBuilder(run) : text.append(run);
            at++;
            text.append(skip('u') ? (char) Integer.parseInt(in, at, at += 4, 16)
                : "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(in.charAt(at++))));
        }
    }

    private Object number() {
        int start = at;
        boolean whole = true;
        for (; at < in.length() && ",]}".indexOf(in.charAt(at)) < 0; at++) {
            whole &= ".eE".indexOf(in.charAt(at)) < 0;
        }
        String digits = in.substring(start, at);
        if (!whole) {
            return Double.valueOf(digits);
        }
        if (digits.length() <= DIGITS_OF_ANY_LONG) {
            return Long.valueOf(digits);
        }
        BigInteger number = new BigInteger(digits);
        return number.bitLength() < Long.SIZE ? (Object) number.longValue() : number;
    }
}
