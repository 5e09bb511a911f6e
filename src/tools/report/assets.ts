import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

export function uplotFile(name: string): string {
  return readFileSync(createRequire(import.meta.url).resolve(`uplot/${name}`), 'utf8');
}

/** The modules in page/ and uPlot, which the build has joined into one. A browser reads line ends as "\n" before it hashes. */
export function pageScript(): string {
  const bundle = readFileSync(join(import.meta.dirname, 'page.bundle.js'), 'utf8');
  return `/* uPlot: ${uplotFile('LICENSE')} */\n${bundle}`.replaceAll('\r', '');
}
