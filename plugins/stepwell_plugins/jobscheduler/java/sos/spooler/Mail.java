package sos.spooler;

public final class Mail extends Remote {
    Mail(long handle) { super(handle); }

    public String to() { return (String) call("to"); }
    public void set_to(String value) { call("set_to", value); }
    public String from() { return (String) call("from"); }
    public void set_from(String value) { call("set_from", value); }
    public String cc() { return (String) call("cc"); }
    public void set_cc(String value) { call("set_cc", value); }
    public String bcc() { return (String) call("bcc"); }
    public void set_bcc(String value) { call("set_bcc", value); }
    public String subject() { return (String) call("subject"); }
    public void set_subject(String value) { call("set_subject", value); }
    public String body() { return (String) call("body"); }
    public void set_body(String value) { call("set_body", value); }
    public String smtp() { return (String) call("smtp"); }
    public void set_smtp(String value) { call("set_smtp", value); }
    public String queue_dir() { return (String) call("queue_dir"); }
    public void set_queue_dir(String value) { call("set_queue_dir", value); }
    public void add_file(String... file) { call("add_file", (Object) file); }
    public void add_header_field(String name, String value) { call("add_header_field", name, value); }
    public int dequeue() { return ((Number) call("dequeue")).intValue(); }
    public void send() { call("send"); }
}
