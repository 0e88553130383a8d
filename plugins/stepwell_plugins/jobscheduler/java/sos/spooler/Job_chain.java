package sos.spooler;

public final class Job_chain extends Remote {
    Job_chain(long handle) { super(handle); }

    public String name() { return (String) call("name"); }
    public String path() { return (String) call("path"); }
    public String title() { return (String) call("title"); }
    public int order_count() { return ((Number) call("order_count")).intValue(); }
    public Job_chain_node node(String state) { return wrap(call("node", state), Job_chain_node::new); }
    public void add_order(Order order) { call("add_order", order); }
    public void add_or_replace_order(Order order) { call("add_or_replace_order", order); }
    public String[] states() { return ((java.util.List<?>) call("states")).toArray(String[]::new); }
}
