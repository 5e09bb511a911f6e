import { resolveOptions } from '../settings/options.js';
import { SAMPLING_SETTINGS, type SettingName, SETTINGS, type TypedFlags } from '../settings/table.js';
import { UsageError } from '../support/errors.js';
import { LiveSession, type Session } from './session.js';

type CamelCase<Flag> = Flag extends `${infer Head}-${infer Tail}` ? `${Head}${Capitalize<CamelCase<Tail>>}` : Flag;
type Offered = Exclude<(typeof SETTINGS)[SettingName], { command: 'serve' } | { flag: 'sink' }>;

interface Values {
  list: string | number | readonly (string | number)[];
  text: string | number;
  switch: boolean;
}

/** The sampling flags, by their long names in camel case. Those left out come from `LANESCOPE_*`, then the defaults. */
export type SessionOptions = { readonly [Each in Offered as CamelCase<Each['flag']>]?: Values[Each['type']] };

/** Starts sampling. Rejects, with a message for the user, if an option is wrong or a chosen source is missing. */
export async function openSession(options: SessionOptions = {}): Promise<Session> {
  const flags: TypedFlags = {};
  for (const [name, value] of Object.entries(options) as [string, SessionOptions[keyof SessionOptions]][]) {
    const kebab = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    const flag = SAMPLING_SETTINGS.find((each) => each.flag === kebab && kebab !== 'sink')?.flag;
    if (!flag) throw new UsageError(`openSession has no option "${name}".`);
    flags[flag] = value?.toString();
  }
  return LiveSession.open(resolveOptions(flags));
}
