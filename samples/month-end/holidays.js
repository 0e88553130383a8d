const HOLIDAYS = ["1-1", "5-1", "10-3", "12-24", "12-25", "12-26", "12-31"];

/** @param {Date} day */
export function isWorkingDay(day) {
  const isWeekend = day.getDay() === 0 || day.getDay() === 6;
  return !isWeekend && !HOLIDAYS.includes(`${day.getMonth() + 1}-${day.getDate()}`);
}
