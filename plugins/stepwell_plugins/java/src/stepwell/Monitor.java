package stepwell;

/** Runs around an element's script, in whatever language that is. */
public interface Monitor {
    /** Return false to skip the script. */
    default boolean before(Job job, Step step) throws Exception {
        return true;
    }

    /** Return false to fail the step. */
    default boolean after(Job job, Step step, boolean ok) throws Exception {
        return true;
    }
}
