package stepwell;

/** Work that an element does on a timer, with no job. */
public interface Ticker {
    void tick(Step step) throws Exception;
}
