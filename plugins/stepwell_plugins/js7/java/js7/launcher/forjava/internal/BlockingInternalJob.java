package js7.launcher.forjava.internal;

/** The engine's interface. A job inherits the name JobContext from it, and needs no more of it. */
public interface BlockingInternalJob {
    /** A job hands it to its superclass. */
    final class JobContext {}
}
