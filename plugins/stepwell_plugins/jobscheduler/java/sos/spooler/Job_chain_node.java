package sos.spooler;

public final class Job_chain_node extends Remote {
    Job_chain_node(long handle) { super(handle); }

    public String state() { return (String) call("state"); }
    public String next_state() { return (String) call("next_state"); }
    public String error_state() { return (String) call("error_state"); }
    public Job_chain_node next_node() { return wrap(call("next_node"), Job_chain_node::new); }
    public Job_chain_node error_node() { return wrap(call("error_node"), Job_chain_node::new); }
    public Job job() { return wrap(call("job"), Job::new); }
}
