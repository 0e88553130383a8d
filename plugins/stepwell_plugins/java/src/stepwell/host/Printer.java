package stepwell.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;

/** Hands what Java prints to Python in whole lines, so that no character is cut in two. */
final class Printer extends OutputStream {
    private static final int LONGEST_LINE = 1 << 20;

    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final boolean isError;

    Printer(boolean isError) {
        this.isError = isError;
    }

    @Override
    public synchronized void write(int octet) {
        line.write(octet);
        if (octet == '\n' || line.size() >= LONGEST_LINE) {
            finish();
        }
    }

    synchronized void finish() {
        if (line.size() > 0) {
            String text = line.toString(UTF_8);
            line.reset();
            Bridge.python("print", isError, text);
        }
    }
}
