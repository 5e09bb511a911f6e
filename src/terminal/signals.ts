import { constants } from 'node:os';

/** Resolves at the first SIGINT or SIGTERM. From this call on, neither ends the process by itself. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => process.on('SIGINT', () => resolve()).on('SIGTERM', () => resolve()));
}

/** The signals that were ignored when we started, as under nohup. Node resets them, so bin/run.js notes them first. */
export function ignoredSignals(): bigint {
  return BigInt(`0x${/[\da-f]{16}$/.exec(process.env.LANESCOPE_IGNORED_SIGNALS ?? '')?.[0] ?? 0}`);
}

/** SIGINT and SIGTERM still stop us: a script's background job has the first ignored, and is stopped with it. */
export function keepIgnoringSignals(): void {
  for (const name of ['SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGALRM'] as const) {
    if ((ignoredSignals() >> BigInt(constants.signals[name] - 1)) & 1n) process.on(name, () => undefined);
  }
}
