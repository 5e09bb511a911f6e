// Joins the nsys plugin's modules into one file. Loading them one by one would double the time to its first sample.

import { build } from 'esbuild';
import { join } from 'node:path';

const folder = join(import.meta.dirname, '../dist/src/nsys');

await build({
  entryPoints: [join(folder, '../tools/nsys/plugin.js')],
  outfile: join(folder, 'plugin.cjs'),
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'cjs',
  minifyWhitespace: true,
  define: { 'import.meta.dirname': '__dirname', 'import.meta.url': '__filename' },
  logLevel: 'warning',
});
