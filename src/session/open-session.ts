import { FLAG_NAMES, type TypedFlags } from '../options/flags.js';
import { resolveOptions } from '../options/options.js';
import { UsageError } from '../support/errors.js';
import { LiveSession, type Session } from './session.js';

/** The sampling flags, by their long names in camel case. Those left out come from `LANESCOPE_*`, then the defaults. */
export interface SessionOptions {
  readonly source?: string | readonly string[];
  readonly module?: string | readonly string[];
  readonly device?: number | readonly number[];
  readonly port?: number | readonly number[];
  readonly interface?: string | readonly string[];
  /** Milliseconds, or text with a unit. */
  readonly interval?: number | string;
  readonly allFields?: boolean;
  readonly simulate?: boolean;
  readonly scenario?: string;
  readonly h3pLibrary?: string;
  readonly nvmlLibrary?: string;
  readonly sysfs?: string;
  readonly procfs?: string;
  readonly runDir?: string;
}

/** Starts sampling. Rejects, with a message for the user, if an option is wrong or a chosen source is missing. */
export async function openSession(options: SessionOptions = {}): Promise<Session> {
  const flags: TypedFlags = {};
  for (const [name, value] of Object.entries(options) as [string, SessionOptions[keyof SessionOptions]][]) {
    const kebab = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    const flag = FLAG_NAMES.find((each) => each === kebab && each !== 'sink');
    if (!flag) throw new UsageError(`openSession has no option "${name}".`);
    flags[flag] = value?.toString();
  }
  return LiveSession.open(resolveOptions(flags));
}
