import { existsSync, statSync } from 'node:fs';
import { basename, format, parse, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Excerpt } from '../recording/excerpt.js';
import { splitEnding } from '../recording/file-names.js';
import { parseSelection, type SelectionFlags } from '../recording/selection.js';
import { printable } from '../support/text.js';
import { checkOutput, STANDARD_OUTPUT, writeOutput } from './output-file.js';
import { tellNotice } from './recording-flags.js';

export interface Conversion {
  readonly input: string;
  readonly output: string;
  readonly flags: SelectionFlags & { readonly force: boolean };
  /** Whether filters leave Lanescope's tables about itself in. */
  readonly keepsHealth: boolean;
}

/** For a history, it is in the present folder: those who may read a history can seldom write beside it. */
export function besideInput(input: string, extension: string): string {
  if (existsSync(input) && statSync(input).isDirectory()) return basename(resolve(input)) + extension;
  return format({ dir: parse(input).dir, name: splitEnding(basename(input))[0], ext: extension });
}

/** Writes what `convert` makes of the selected part of a recording. */
export async function convertRecording(
  { input, output, flags, keepsHealth }: Conversion,
  convert: (excerpt: Excerpt) => AsyncIterable<string | Uint8Array>,
): Promise<void> {
  // Under a steady stream of short-lived objects V8 would grow its young heap by some 30 MB, for little gain.
  setFlagsFromString('--semi-space-growth-factor=1');
  const excerpt = await Excerpt.open(input, parseSelection(flags), { keepsHealth });
  try {
    if (output !== STANDARD_OUTPUT) checkOutput(output, flags.force, input);
    await writeOutput(output, convert(excerpt));
  } finally {
    await excerpt.recording.close();
  }
  tellNotice(excerpt);
  if (output !== STANDARD_OUTPUT) console.log(`Wrote ${printable(output)}`);
}
