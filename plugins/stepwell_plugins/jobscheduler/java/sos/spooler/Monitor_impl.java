package sos.spooler;

public class Monitor_impl extends SpoolerVariables implements IMonitor_impl {
    @Override public boolean spooler_task_before() throws Exception { return true; }
    @Override public boolean spooler_process_before() throws Exception { return true; }
    @Override public boolean spooler_process_after(boolean result) throws Exception { return result; }
    @Override public void spooler_task_after() throws Exception {}
}
