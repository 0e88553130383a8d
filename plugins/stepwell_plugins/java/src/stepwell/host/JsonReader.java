package stepwell.host;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the JSON that Python has just written, which is well-formed and has no spaces. */
final class JsonReader {
    private final String in;
    private int at;

    private JsonReader(String in) {
        this.in = in;
    }

    static Object read(String json) {
        return new JsonReader(json).value();
    }

    private Object value() {
        if (skip("[")) {
            List<Object> list = new ArrayList<>();
            while (!skip("]")) {
                list.add(value());
                skip(",");
            }
            return list;
        }
        if (skip("{")) {
            Map<String, Object> map = new LinkedHashMap<>();
            while (!skip("}")) {
                String key = (String) value();
                skip(":");
                map.put(key, value());
                skip(",");
            }
            return map;
        }
        if (skip("\"")) {
            return text();
        }
        return skip("null") ? null : skip("true") ? Boolean.TRUE : skip("false") ? Boolean.FALSE : number();
    }

    private boolean skip(String word) {
        boolean found = in.startsWith(word, at);
        at += found ? word.length() : 0;
        return found;
    }

    private String text() {
        StringBuilder text = new StringBuilder();
        for (char c = in.charAt(at++); c != '"'; c = in.charAt(at++)) {
            if (c != '\\') {
                text.append(c);
            } else if (skip("u")) {
                text.append((char) Integer.parseInt(in, at, at += 4, 16));
            } else {
                text.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(in.charAt(at++))));
            }
        }
        return text.toString();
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
        BigInteger number = new BigInteger(digits);
        return number.bitLength() < Long.SIZE ? (Object) number.longValue() : number;
    }
}
