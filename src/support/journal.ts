import { fstatSync } from 'node:fs';

export type Severity = 'info' | 'warning' | 'error';

/** syslog's priorities, which journald takes from the start of a line. */
const PRIORITIES: Record<Severity, string> = { error: '<3>', warning: '<4>', info: '<6>' };

/** What a line on standard error begins with. Children inherit systemd's variable, so it must name this very stream. */
export function priorityPrefix(severity: Severity): string {
  if (!process.env.JOURNAL_STREAM) return '';
  const { dev, ino } = fstatSync(2, { bigint: true });
  return process.env.JOURNAL_STREAM === `${dev}:${ino}` ? PRIORITIES[severity] : '';
}

/** From this call on, a standard error that is closed or full costs only the messages. */
export function outliveStandardError(): void {
  process.stderr.on('error', () => undefined);
}
