// Compares a PDF with its order, and routes it by traffic light, with a report.

const SUCCESS = 1, WARNING = 2, ERROR = 3;
const POINTS_PER_MM = 72 / 25.4;

function jobArrived( s : Switch, job : Job )
{
    var pdf = new FileStatistics(job.getPath());
    var report = new Report(job.getName());

    var pages = pdf.getNumber("NumberOfPages");
    var ordered = Number(s.getPropertyValue("Pages"));
    if (pages != ordered) report.add(ERROR, "%1 pages, but %2 were ordered".arg(pages).arg(ordered));

    var bleed = (pdf.getNumber("MediaBoxWidth") - pdf.getNumber("TrimBoxWidth")) / 2 / POINTS_PER_MM;
    if (bleed + 0.05 < Number(s.getPropertyValue("Bleed"))) report.add(WARNING, "only %1 mm of bleed".argDec(bleed, 0, "f", 1));

    job.sendToLog(report.level, report.save(job.createPathWithExtension("xml")));
    job.sendToData(report.level, job.getPath());
}

function isPropertyValid( s : Switch, tag : String, value : String ) : Boolean
{
    return /[1-9]\d*/.exactMatch(value);
}

class Report
{
    var level = SUCCESS;
    var document = new Document();

    function Report( name : String )
    {
        document.setDocumentElement(document.createElement("preflight"));
        document.getDocumentElement().addAttribute("file", null, name);
    }

    function add( severity : Number, message : String )
    {
        var finding = document.createElement(severity == ERROR ? "error" : "warning");
        finding.appendChild(document.createText(message));
        document.getDocumentElement().appendChild(finding);
        level = Math.max(level, severity);
    }

    function save( path : String ) : String
    {
        document.save(path);
        return path;
    }
}
