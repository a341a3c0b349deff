// The store keeps UTC, and people read their own time.

const RECENT = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const thisYear = new Intl.DateTimeFormat(undefined, RECENT);
const otherYear = new Intl.DateTimeFormat(undefined, { ...RECENT, year: "numeric" });

export function localTime(stamp) {
  const moment = new Date(stamp);
  if (Number.isNaN(moment.getTime())) return stamp;
  return (moment.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(moment);
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = localTime(time.dateTime);
}
