import java.util.regex.Pattern;
import stepwell.Job;
import stepwell.Script;
import stepwell.Step;

/** Counts the words of a text file. One with too few is rejected. */
public class Count implements Script {
    @Override
    public void run(Job job, Step step) throws Exception {
        long words = Pattern.compile("\\S+").matcher(job.readText()).results().count();
        job.set("words", words);
        step.getLogger().info(job.getName() + " has " + words + " words");
        if (words < (Long) step.argument("least", 1)) {
            job.fail("too few words");
        }
    }
}
