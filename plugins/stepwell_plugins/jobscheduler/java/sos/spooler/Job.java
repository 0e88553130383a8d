package sos.spooler;

public final class Job extends Remote {
    Job(long handle) { super(handle); }

    public String name() { return (String) call("name"); }
    public String title() { return (String) call("title"); }
    public String folder_path() { return (String) call("folder_path"); }
    public String configuration_directory() { return (String) call("configuration_directory"); }
    public Order_queue order_queue() { return wrap(call("order_queue"), Order_queue::new); }
    public void set_state_text(String text) { call("set_state_text", text); }
    public Task start() { return wrap(call("start"), Task::new); }
    public Task start(Variable_set parameters) { return wrap(call("start", parameters), Task::new); }
    public void wake() { call("wake"); }
    public void set_delay_after_error(int count, double seconds) { call("set_delay_after_error", count, seconds); }
    public void set_delay_after_error(int count, String duration) { call("set_delay_after_error", count, duration); }
    public void clear_delay_after_error() { call("clear_delay_after_error"); }
    public void set_delay_order_after_setback(int count, double seconds) { call("set_delay_order_after_setback", count, seconds); }
    public void set_delay_order_after_setback(int count, String duration) { call("set_delay_order_after_setback", count, duration); }
    public int max_order_setbacks() { return ((Number) call("max_order_setbacks")).intValue(); }
    public void set_max_order_setbacks(int value) { call("set_max_order_setbacks", value); }
    public int setback_max() { return ((Number) call("setback_max")).intValue(); }
}
