package js7.base.problem;

/** The engine's description of a failure. */
public interface Problem {
    String message();
}
