package sos.spooler;

public final class Subprocess extends Remote {
    Subprocess(long handle) { super(handle); }

    public void start(String command) { call("start", command); }
    public void start(String[] command) { call("start", (Object) command); }
    public void close() { call("close"); }
    public int pid() { return ((Number) call("pid")).intValue(); }
    public boolean terminated() { return (Boolean) call("terminated"); }
    public int exit_code() { return ((Number) call("exit_code")).intValue(); }
    public int termination_signal() { return ((Number) call("termination_signal")).intValue(); }
    public boolean ignore_error() { return (Boolean) call("ignore_error"); }
    public void set_ignore_error(boolean value) { call("set_ignore_error", value); }
    public boolean ignore_signal() { return (Boolean) call("ignore_signal"); }
    public void set_ignore_signal(boolean value) { call("set_ignore_signal", value); }
    public boolean own_process_group() { return (Boolean) call("own_process_group"); }
    public void set_own_process_group(boolean value) { call("set_own_process_group", value); }
    public void set_timeout(double seconds) { call("set_timeout", seconds); }
    public Variable_set env() { return wrap(call("env"), Variable_set::new); }
    public void set_environment(String name, String value) { call("set_environment", name, value); }
    public void wait_for_termination() { call("wait_for_termination"); }
    public boolean wait_for_termination(double seconds) { return (Boolean) call("wait_for_termination", seconds); }
    public void kill() { call("kill"); }
    public void kill(int signal) { call("kill", signal); }
}
