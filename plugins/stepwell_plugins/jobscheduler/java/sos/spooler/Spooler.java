package sos.spooler;

public final class Spooler extends Remote {
    Spooler(long handle) { super(handle); }

    public String id() { return (String) call("id"); }
    public String param() { return (String) call("param"); }
    public String directory() { return (String) call("directory"); }
    public String include_path() { return (String) call("include_path"); }
    public String hostname() { return (String) call("hostname"); }
    public String ini_path() { return (String) call("ini_path"); }
    public String configuration_directory() { return (String) call("configuration_directory"); }
    public boolean is_service() { return (Boolean) call("is_service"); }
    public int tcp_port() { return ((Number) call("tcp_port")).intValue(); }
    public int udp_port() { return ((Number) call("udp_port")).intValue(); }
    public Log log() { return wrap(call("log"), Log::new); }
    public Variable_set variables() { return wrap(call("variables"), Variable_set::new); }
    public String var(String name) { return (String) call("var", name); }
    public void set_var(String name, String value) { call("set_var", name, value); }
    public Variable_set create_variable_set() { return wrap(call("create_variable_set"), Variable_set::new); }
    public Order create_order() { return wrap(call("create_order"), Order::new); }
    public Job job(String path) { return wrap(call("job", path), Job::new); }
    public Job_chain job_chain(String path) { return wrap(call("job_chain", path), Job_chain::new); }
    public boolean job_chain_exists(String path) { return (Boolean) call("job_chain_exists", path); }
    public String execute_xml(String xml) { return (String) call("execute_xml", xml); }
}
