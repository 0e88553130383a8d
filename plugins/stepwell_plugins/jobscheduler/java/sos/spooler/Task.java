package sos.spooler;

public final class Task extends Remote {
    Task(long handle) { super(handle); }

    public int id() { return ((Number) call("id")).intValue(); }
    public Job job() { return wrap(call("job"), Job::new); }
    public Order order() { return wrap(call("order"), Order::new); }
    public Variable_set params() { return wrap(call("params"), Variable_set::new); }
    public String result() { return (String) call("result"); }
    public void set_result(String value) { call("set_result", value); }
    public int exit_code() { return ((Number) call("exit_code")).intValue(); }
    public void set_exit_code(int value) { call("set_exit_code", value); }
    public Error error() { return wrap(call("error"), Error::new); }
    public void set_error(String text) { call("set_error", text); }
    public void end() { call("end"); }
    public void set_repeat(double seconds) { call("set_repeat", seconds); }
    public void set_delay_spooler_process(double seconds) { call("set_delay_spooler_process", seconds); }
    public void set_delay_spooler_process(String duration) { call("set_delay_spooler_process", duration); }
    public void set_history_field(String name, String value) { call("set_history_field", name, value); }
    public String stdout_text() { return (String) call("stdout_text"); }
    public String stderr_text() { return (String) call("stderr_text"); }
    public String stdout_path() { return (String) call("stdout_path"); }
    public String stderr_path() { return (String) call("stderr_path"); }
    public String trigger_files() { return (String) call("trigger_files"); }
    public String changed_directories() { return (String) call("changed_directories"); }
    public String agent_url() { return (String) call("agent_url"); }
    public Subprocess create_subprocess() { return wrap(call("create_subprocess"), Subprocess::new); }
    public Subprocess create_subprocess(String command) { return wrap(call("create_subprocess", command), Subprocess::new); }
    public Subprocess create_subprocess(String[] command) { return wrap(call("create_subprocess", (Object) command), Subprocess::new); }
}
