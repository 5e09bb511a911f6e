import { parseArgs } from 'node:util';
import { UsageError } from '../support/errors.js';
import { SAMPLING_SETTINGS, type TypedFlags } from './table.js';

export function pluginHelp(): string {
  return SAMPLING_SETTINGS.map(
    ({ flag, short, value = '', help }) => `${`${short ? `-${short},` : '   '} --${flag} ${value}`.padEnd(26)} ${help}`,
  ).join('\n');
}

/** Reads a plugin's arguments without oclif, which would delay the first sample. nsys makes `-p 0 32` of `-p,0,32`. */
export function parsePluginArguments(args: readonly string[]): TypedFlags {
  const options = Object.fromEntries(
    SAMPLING_SETTINGS.map(({ flag, type, short }) => [
      flag,
      { type: type === 'switch' ? 'boolean' : 'string', ...(short && { short }) } as const,
    ]),
  );
  const words = args.map((word) => word.trim()).filter(Boolean);
  const flags: TypedFlags = {};
  let openList: string[] | undefined;

  for (const token of parseArgs({ args: words, options, strict: false, tokens: true }).tokens) {
    if (token.kind === 'option-terminator') continue;
    if (token.kind === 'positional') {
      if (!openList) throw new UsageError(`Unexpected "${token.value}". Put a comma between a flag and its one value.`);
      openList.push(token.value);
      continue;
    }
    const { flag, type } = SAMPLING_SETTINGS.find((setting) => setting.flag === token.name) ?? {};
    if (!flag) throw new UsageError(`Unknown flag ${token.rawName}. "lanescope profile --help" lists the flags.`);

    openList = undefined;
    if (type === 'switch') {
      flags[flag] = token.value ?? true;
    } else if (token.value === undefined || /^--?[a-z]/i.test(token.value)) {
      throw new UsageError(`${token.rawName} needs a value. Put a comma and the value after it.`);
    } else if (type === 'list') {
      flags[flag] = openList = [...((flags[flag] as string[] | undefined) ?? []), token.value];
    } else {
      flags[flag] = token.value;
    }
  }
  return flags;
}
