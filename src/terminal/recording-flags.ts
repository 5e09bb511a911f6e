import { Args, Flags, type Interfaces } from '@oclif/core';
import type { Excerpt } from '../recording/excerpt.js';
import { warn } from '../support/text.js';

export const recordingArgument = {
  file: Args.string({ description: 'A recording, or the folder of a history', required: true, ignoreStdin: true }),
};

const helpGroup = 'SELECTION';
const list = { helpGroup, multiple: true, multipleNonGreedy: true } as const;

export function rangeFlags(dependsOn?: string[]): Record<'from' | 'to', Interfaces.OptionFlag<string | undefined>> {
  const time = { helpGroup, helpValue: 'TIME', dependsOn };
  const forms =
    'a time of day (03:10), a date and time ("2026-03-01 03:10"), a time ago (-15m), or one since the start (90s). Without a zone, times are local';
  return {
    from: Flags.string({ ...time, summary: `Where to begin: ${forms}` }),
    to: Flags.string({ ...time, summary: 'Where to end, in the same forms' }),
  };
}

/** Pass what oclif makes of these to `parseSelection`. */
export const selectionFlags = {
  ...rangeFlags(),
  source: Flags.string({ ...list, char: 's', helpValue: 'NAME', summary: 'Only these sources' }),
  module: Flags.string({ ...list, char: 'm', helpValue: 'NAME', summary: 'Only the fields of these modules' }),
  device: Flags.string({
    ...list,
    char: 'i',
    helpValue: 'INDEX',
    summary: 'Of the switches, only these, by index or PCI address',
  }),
  port: Flags.string({
    ...list,
    char: 'p',
    helpValue: 'ID',
    summary: 'Of the switch ports, only these, by id or as a range',
  }),
  interface: Flags.string({ ...list, helpValue: 'NAME', summary: 'Of the network interfaces, only these' }),
};

/** After reading: says what the span was taken to be, and what could not be read. */
export function tellNotice({ spanNotice, recording: { path, notice } }: Excerpt): void {
  if (spanNotice) warn(spanNotice);
  if (notice) warn(`${path}: ${notice}`);
}
