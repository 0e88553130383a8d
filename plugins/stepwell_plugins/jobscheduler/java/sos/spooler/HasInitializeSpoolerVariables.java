package sos.spooler;

public interface HasInitializeSpoolerVariables {
    void initializeSpoolerVariables(Log log, Spooler spooler, Job job, Task task);
}
