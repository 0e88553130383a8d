// Needs date.js: stepwell calendar second_tuesday.js --library datejs@0.0.2
function spooler_process_before() {
    var second = Date.today().moveToFirstDayOfMonth().addDays(6).next().tuesday();
    if (Date.today().equals(second)) return true;
    spooler_task.order.state = "next";
    return false;
}
