// Writes the files that are derived from the code. With --check, fails if one is not current.

import { Plugin } from '@oclif/core';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format } from 'prettier';
import { commandsPage, metricsPage } from './reference-pages.js';

const root = join(import.meta.dirname, '..');
const plugin = new Plugin({ root, type: 'core', ignoreManifest: true, respectNoCacheDefault: true });
await plugin.load();

/** @type {(page: string) => Promise<string>} */
const markdown = (page) => format(page, { parser: 'markdown' });

const files = {
  'oclif.manifest.json': `${JSON.stringify(plugin.manifest, null, 2)}\n`,
  'docs/commands.md': await markdown(commandsPage(Object.values(plugin.manifest.commands))),
  'docs/metrics.md': await markdown(await metricsPage()),
};

for (const [name, content] of Object.entries(files)) {
  const path = join(root, name);
  if (!process.argv.includes('--check')) {
    writeFileSync(path, content);
  } else if (!existsSync(path) || readFileSync(path, 'utf8') !== content) {
    console.error(`${name} is not current. Run: npm run generate`);
    process.exitCode = 1;
  }
}
