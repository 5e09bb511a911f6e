import { Flags, type Interfaces } from '@oclif/core';
import { FLAG_NAMES, type FlagName, type FlagSpec, SAMPLING_FLAGS, type TypedFlags } from '../options/flags.js';

type SamplingFlag = Interfaces.Flag<TypedFlags[FlagName]>;

function toOclif({ type, short, value, help }: FlagSpec): SamplingFlag {
  const shared = { char: short, summary: help, helpGroup: 'SAMPLING' };
  if (type === 'switch') return Flags.boolean(shared);
  return (
    type === 'list'
      ? Flags.string({ ...shared, helpValue: value, multiple: true })
      : Flags.string({ ...shared, helpValue: value })
  ) as SamplingFlag;
}

/** The sampling flags as oclif takes them, or only some. Pass what it parses to `resolveOptions`. */
export function samplingFlags<Name extends FlagName = FlagName>(names?: readonly Name[]): Record<Name, SamplingFlag> {
  const entries = (names ?? FLAG_NAMES).map((name) => [name, toOclif(SAMPLING_FLAGS[name])]);
  return Object.fromEntries(entries) as Record<Name, SamplingFlag>;
}

export const nsysFlag = Flags.string({
  summary: 'The nsys program. Default: NSYS, then PATH, then /opt/nvidia',
  helpValue: 'PATH',
});
