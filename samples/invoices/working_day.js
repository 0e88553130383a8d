// Invoices are booked on working days only. On any other, the job waits for the next morning.
const HOLIDAYS = ["1-1", "5-1", "10-3", "12-25", "12-26"];

function before(job, step) {
  const now = new Date();
  const isWeekend = now.getDay() === 0 || now.getDay() === 6;
  if (!isWeekend && !HOLIDAYS.includes(`${now.getMonth() + 1}-${now.getDate()}`)) {
    console.log(`${now.toDateString()} is a working day`);
    return true;
  }
  const nextMorning = new Date(now.getFullYear(), now.getMonth(), now.getDate() + 1, 6);
  console.log(`${now.toDateString()} is no working day`);
  job.hold((nextMorning.getTime() - now.getTime()) / 1000);
  return false;
}
