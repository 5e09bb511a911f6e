/** Durations and times are nanoseconds throughout. */
export const MICROSECOND = 1e3;
export const MILLISECOND = 1e6;
export const SECOND = 1e9;

/** CLOCK_MONOTONIC, which the native sampler reads too. */
export function now(): number {
  return Number(process.hrtime.bigint());
}

export function formatDuration(duration: number): string {
  const [size, unit] =
    duration >= SECOND ? [SECOND, 's'] : duration >= MILLISECOND ? [MILLISECOND, 'ms'] : [MICROSECOND, 'us'];
  return `${Number((duration / size).toFixed(2))} ${unit}`;
}

/** What `promise` gives, or `late` once `limit` has passed. The work itself is not cancelled. */
export async function within<T, Late>(limit: number, promise: Promise<T>, late: Late): Promise<T | Late> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<Late>((resolve) => (timer = setTimeout(resolve, limit / MILLISECOND, late)));
  try {
    return await Promise.race([promise, timeout]);
  } finally {
    clearTimeout(timer);
  }
}

export const formatSeconds = (seconds: number): string => formatDuration(seconds * SECOND);
