package sos.spooler;

public final class Order_queue extends Remote {
    Order_queue(long handle) { super(handle); }

    public int length() { return ((Number) call("length")).intValue(); }
}
