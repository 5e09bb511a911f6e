import { readdirSync, readFileSync } from 'node:fs';
import type { Batch } from '../../model/batch.js';
import { addon } from '../../native/addon.js';
import type { LiveSession } from '../../session/session.js';
import type { Options } from '../../settings/options.js';
import { type Account, accountOf } from '../../support/accounts.js';
import { Failure, UsageError } from '../../support/errors.js';
import { warn } from '../../support/text.js';
import { checkStateDir } from './state-dir.js';

/** The account that `--user` names, if this process can become it. */
export function accountToBecome(user: string): Account {
  const account = accountOf(user);
  if (account.userId === 0)
    throw new UsageError(`--user ${user} is root, so it would drop nothing. Choose another user.`);
  if (process.geteuid?.() !== 0) throw new Failure('--user needs root to start with. Run with sudo, or leave it out.');
  return account;
}

function holdsCapabilities(thread: string): boolean {
  try {
    return /^Cap(Prm|Eff|Amb):\s*0*[1-9a-f]/m.test(readFileSync(`/proc/self/task/${thread}/status`, 'utf8'));
  } catch {
    return false; // the thread has ended
  }
}

/** Gives up root and every capability, in all threads and for good. Returns a line that says what this costs. */
function dropPrivileges({ name, userId, groupId }: Account, { sources }: Options): string {
  // So that switch sweeps keep their real-time priority.
  addon().keepRealtimeLimit();
  (process as { initgroups?: (user: string, extraGroup: number) => void }).initgroups?.(name, groupId);
  process.setgid?.(groupId);
  process.setuid?.(userId);
  if (process.geteuid?.() !== userId || readdirSync('/proc/self/task').some(holdsCapabilities)) {
    throw new Failure(
      `Still holding capabilities as ${name}. Start without the keep-caps and no-setuid-fixup secure bits.`,
    );
  }
  const costs = [
    sources?.includes('h3p') !== false &&
      "the link generation, width and utilization of a switch's upstream port now rest on sysfs, read five times a second",
    sources?.includes('nvidia') !== false && "other users' GPU processes may lack their name, job and pod",
  ].filter(Boolean);
  return `Running as ${name}, with no capabilities. ${costs.length > 0 ? `The cost: ${costs.join('; ')}.` : 'That costs no field.'}`;
}

/** The session's batches, after becoming the user. Open the sinks first: their keys and ports may need root too. */
export async function* asUser(account: Account, session: LiveSession, options: Options): AsyncIterable<Batch> {
  await session.ready;
  warn(dropPrivileges(account, options), 'info');
  checkStateDir(account, options);
  yield* session;
}
