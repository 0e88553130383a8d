package sos.spooler;

public final class Order extends Remote {
    Order(long handle) { super(handle); }

    public String id() { return (String) call("id"); }
    public void set_id(String value) { call("set_id", value); }
    public String title() { return (String) call("title"); }
    public void set_title(String value) { call("set_title", value); }
    public String state() { return (String) call("state"); }
    public void set_state(String value) { call("set_state", value); }
    public String state_text() { return (String) call("state_text"); }
    public void set_state_text(String value) { call("set_state_text", value); }
    public String end_state() { return (String) call("end_state"); }
    public void set_end_state(String value) { call("set_end_state", value); }
    public String xml_payload() { return (String) call("xml_payload"); }
    public void set_xml_payload(String value) { call("set_xml_payload", value); }
    public int priority() { return ((Number) call("priority")).intValue(); }
    public void set_priority(int value) { call("set_priority", value); }
    public boolean suspended() { return (Boolean) call("suspended"); }
    public void set_suspended(boolean value) { call("set_suspended", value); }
    public Variable_set params() { return wrap(call("params"), Variable_set::new); }
    public void set_params(Variable_set value) { call("set_params", value); }
    public void set_payload(Object payload) { call("set_payload", payload); }
    public boolean payload_is_type(String name) { return (Boolean) call("payload_is_type", name); }
    public void set_at(String time) { call("set_at", time); }
    public Job_chain job_chain() { return wrap(call("job_chain"), Job_chain::new); }
    public Job_chain_node job_chain_node() { return wrap(call("job_chain_node"), Job_chain_node::new); }
    public void setback() { call("setback"); }
    public int setback_count() { return ((Number) call("setback_count")).intValue(); }
    public void remove_from_job_chain() { call("remove_from_job_chain"); }
    public String history_id() { return (String) call("history_id"); }
    public String last_error() { return (String) call("last_error"); }
    public String xml() { return (String) call("xml"); }
    public Log log() { return wrap(call("log"), Log::new); }
    public Object payload() { return call("payload") instanceof String text ? text : params(); }
    public void set_at(java.util.Date time) { set_at(time.toInstant().toString()); }
}
