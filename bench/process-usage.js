import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** CPU seconds that a process's present threads have used, to the nanosecond. */
export function threadSeconds(pid, namePattern = /./) {
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => {
    try {
      const read = (file) => readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8');
      return sum + (namePattern.test(read('comm')) ? parseInt(read('schedstat')) / 1e9 : 0);
    } catch {
      return sum; // the thread has just ended
    }
  }, 0);
}

/** CPU seconds of a process, with its threads that have ended, in steps of 10 ms. */
export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Resident megabytes (10^6 bytes) now, or at the peak with `VmHWM`. */
export function megabytes(pid, field = 'VmRSS') {
  return (new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024) / 1e6;
}

/** The percentage of one core that a process uses over the next `seconds`. */
export async function corePercent(pid, seconds, clock = cpuSeconds) {
  const [used, began] = [clock(pid), performance.now()];
  await sleep(seconds * 1000);
  return ((clock(pid) - used) / ((performance.now() - began) / 1000)) * 100;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
