package sos.spooler;

public final class Error extends Remote {
    Error(long handle) { super(handle); }

    public boolean is_error() { return (Boolean) call("is_error"); }
    public String code() { return (String) call("code"); }
    public String text() { return (String) call("text"); }
}
