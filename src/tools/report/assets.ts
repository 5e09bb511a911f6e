import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

/** In the order in which they need each other. They share one scope in the page, so their top-level names differ. */
const MODULES = ['../../support/text', 'page/view', 'page/plot', 'page/heat-map', 'page/line-chart', 'page/main'];

export function uplotFile(name: string): string {
  return readFileSync(createRequire(import.meta.url).resolve(`uplot/${name}`), 'utf8');
}

/** uPlot, then the page's compiled modules as one. */
export function pageScript(): string {
  const modules = MODULES.map((name) => readFileSync(join(import.meta.dirname, `${name}.js`), 'utf8'));
  const own = modules.join('\n').replace(/^import .*\n/gm, '');
  return `/* uPlot: ${uplotFile('LICENSE')} */\n${uplotFile('dist/uPlot.iife.min.js')}\n${own}`.replaceAll('\r', '');
}
