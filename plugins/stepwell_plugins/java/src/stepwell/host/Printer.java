package stepwell.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;

/** Logs what Java prints in whole lines, so that no character is cut in two. */
public final class Printer extends OutputStream {
    private static final int LONGEST_LINE = 1 << 20;

    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final String level;

    public Printer(String level) {
        this.level = level;
    }

    @Override
    public synchronized void write(int octet) {
        line.write(octet);
        if (octet == '\n' || line.size() >= LONGEST_LINE) {
            close();
        }
    }

    /** Logs what is left of a line. The stream stays usable. */
    @Override
    public synchronized void close() {
        if (line.size() > 0) {
            String text = line.toString(UTF_8);
            line.reset();
            int end = text.length() - (text.endsWith("\r\n") ? 2 : text.endsWith("\n") ? 1 : 0);
            Bridge.python("log", level, text.substring(0, end));
        }
    }
}
