import { isWorkingDay } from "./holidays.js";

/** Lets the job run on the last working day of the month only. */
export function before() {
  const today = new Date();
  const last = new Date(today.getFullYear(), today.getMonth() + 1, 0);
  while (!isWorkingDay(last)) last.setDate(last.getDate() - 1);
  return today.getDate() === last.getDate();
}
