// Lets a PDF wait for the XML order of the same name, or the other way round, and sends the two on as one job.

function jobArrived( s : Switch, job : Job )
{
    var pdf = findWaiting(s, job.getNameProper(), "pdf");
    var order = findWaiting(s, job.getNameProper(), "xml");
    if (!job.isType("pdf") && !job.isType("xml")) {
        job.fail("%1 is neither a PDF nor an order", job.getName());
        return;
    }
    if (pdf == null || order == null) return;

    var dataset = pdf.createDataset("XML");
    if (!s.copy(order.getPath(), dataset.getPath()) || !dataset.hasValidData()) {
        order.fail("%1 is not well-formed XML", order.getName());
        return;
    }
    pdf.setDataset("Order", dataset);
    pdf.addEmailAddress(dataset.evalToString("/order/contact"));
    pdf.sendToSingle(pdf.getPath());
    order.sendToNull(order.getPath());
}

function findWaiting( s : Switch, name : String, type : String ) : Job
{
    var jobs = s.getJobs();
    for (var i = 0; i < jobs.getCount(); i++) {
        if (jobs.at(i).getNameProper() == name && jobs.at(i).isType(type)) return jobs.at(i);
    }
    return null;
}
