// Lets the job run on the last day of the month that is neither a Saturday nor a Sunday.
function spooler_process_before() {
    var today = new Date();
    var last = new Date(today.getFullYear(), today.getMonth() + 1, 0);
    while (last.getDay() == 0 || last.getDay() == 6) last.setDate(last.getDate() - 1);

    if (today.getDate() == last.getDate()) return true;
    spooler_log.info("the month closes on day " + last.getDate());
    spooler_task.order.state = "next";
    return false;
}
