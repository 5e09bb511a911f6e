// Writes the files that are derived from the code. With --check, fails if one is not current.

import { Plugin } from '@oclif/core';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');

/** @returns {Promise<string>} */
async function manifest() {
  const plugin = new Plugin({ root, type: 'core', ignoreManifest: true, respectNoCacheDefault: true });
  await plugin.load();
  return `${JSON.stringify(plugin.manifest, null, 2)}\n`;
}

const files = { 'oclif.manifest.json': manifest };

for (const [name, generate] of Object.entries(files)) {
  const path = join(root, name);
  const content = await generate();
  if (!process.argv.includes('--check')) {
    writeFileSync(path, content);
  } else if (!existsSync(path) || readFileSync(path, 'utf8') !== content) {
    console.error(`${name} is not current. Run: npm run generate`);
    process.exitCode = 1;
  }
}
