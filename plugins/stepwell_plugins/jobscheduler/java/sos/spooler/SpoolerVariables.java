package sos.spooler;

/** The fields of jobs and monitors, which are filled after construction. */
public abstract class SpoolerVariables implements HasInitializeSpoolerVariables {
    public Spooler spooler;
    public Job spooler_job;
    public Task spooler_task;
    public Log spooler_log;

    @Override
    public void initializeSpoolerVariables(Log log, Spooler spooler, Job job, Task task) {
        this.spooler = spooler;
        spooler_job = job;
        spooler_task = task;
        spooler_log = log;
    }
}
