import java.io.File;
import java.time.LocalDate;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.transform.OutputKeys;
import javax.xml.transform.Transformer;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.StreamResult;
import org.w3c.dom.Document;
import stepwell.Job;
import stepwell.Script;
import stepwell.Step;

/** Gives each invoice the next booking number. A step that fails uses up none, so there are no gaps. */
public class Stamp implements Script {
    @Override
    public void run(Job job, Step step) throws Exception {
        LocalDate today = step.getNow().toLocalDate();
        String number = "%d-%05d".formatted(today.getYear(), step.count("bookings " + today.getYear()));

        Document invoice = DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(new File(job.getPath()));
        invoice.getDocumentElement().setAttribute("booking", number);
        invoice.getDocumentElement().setAttribute("booked", today.toString());
        Transformer writer = TransformerFactory.newInstance().newTransformer();
        writer.setOutputProperty(OutputKeys.OMIT_XML_DECLARATION, "yes"); // UTF-8 needs none
        writer.transform(new DOMSource(invoice), new StreamResult(new File(job.writablePath())));

        job.set("booking", number);
        step.getLogger().info("booked as " + number);
    }
}
