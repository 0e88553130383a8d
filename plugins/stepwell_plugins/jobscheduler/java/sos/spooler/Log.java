package sos.spooler;

public final class Log extends Remote {
    Log(long handle) { super(handle); }

    public void error(String line) { call("error", line); }
    public void warn(String line) { call("warn", line); }
    public void info(String line) { call("info", line); }
    public void debug(String line) { call("debug", line); }
    public void debug1(String line) { call("debug1", line); }
    public void debug2(String line) { call("debug2", line); }
    public void debug3(String line) { call("debug3", line); }
    public void debug4(String line) { call("debug4", line); }
    public void debug5(String line) { call("debug5", line); }
    public void debug6(String line) { call("debug6", line); }
    public void debug7(String line) { call("debug7", line); }
    public void debug8(String line) { call("debug8", line); }
    public void debug9(String line) { call("debug9", line); }
    public void log(int level, String line) { call("log", level, line); }
    public void log_file(String path) { call("log_file", path); }
    public int level() { return ((Number) call("level")).intValue(); }
    public void set_level(int value) { call("set_level", value); }
    public String filename() { return (String) call("filename"); }
    public String last_error_line() { return (String) call("last_error_line"); }
    public Mail mail() { return wrap(call("mail"), Mail::new); }
    public boolean mail_on_error() { return (Boolean) call("mail_on_error"); }
    public void set_mail_on_error(boolean value) { call("set_mail_on_error", value); }
    public boolean mail_on_warning() { return (Boolean) call("mail_on_warning"); }
    public void set_mail_on_warning(boolean value) { call("set_mail_on_warning", value); }
    public boolean mail_on_success() { return (Boolean) call("mail_on_success"); }
    public void set_mail_on_success(boolean value) { call("set_mail_on_success", value); }
    public int mail_on_process() { return ((Number) call("mail_on_process")).intValue(); }
    public void set_mail_on_process(int value) { call("set_mail_on_process", value); }
    public void set_mail_it(boolean wanted) { call("set_mail_it", wanted); }
    public void log_file(java.io.File file) { log_file(file.getPath()); }
}
