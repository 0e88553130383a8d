package sos.spooler;

public class Job_impl extends SpoolerVariables implements IJob_impl {
    @Override public boolean spooler_init() throws Exception { return true; }
    @Override public boolean spooler_open() throws Exception { return true; }
    @Override public boolean spooler_process() throws Exception { return false; }
    @Override public void spooler_close() throws Exception {}
    @Override public void spooler_on_success() throws Exception {}
    @Override public void spooler_on_error() throws Exception {}
    @Override public void spooler_exit() throws Exception {}
}
