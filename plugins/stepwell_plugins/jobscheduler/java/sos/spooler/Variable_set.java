package sos.spooler;

public final class Variable_set extends Remote {
    Variable_set(long handle) { super(handle); }

    public String var(String name) { return (String) call("var", name); }
    public String value(String name) { return (String) call("value", name); }
    public void set_var(String name, String value) { call("set_var", name, value); }
    public void set_value(String name, String value) { call("set_value", name, value); }
    public int count() { return ((Number) call("count")).intValue(); }
    public String names() { return (String) call("names"); }
    public String xml() { return (String) call("xml"); }
    public void set_xml(String value) { call("set_xml", value); }
    public void merge(Variable_set other) { call("merge", other); }
    public String substitute(String text) { return (String) call("substitute", text); }
}
