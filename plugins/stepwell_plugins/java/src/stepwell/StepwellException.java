package stepwell;

/** The host refused a call, or could not carry it out. */
public class StepwellException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public StepwellException(String message) {
        super(message);
    }
}
