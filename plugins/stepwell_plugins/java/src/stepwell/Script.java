package stepwell;

/** The work of a flow element. The class needs a constructor without arguments. */
public interface Script {
    void run(Job job, Step step) throws Exception;
}
