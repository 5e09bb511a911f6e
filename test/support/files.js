import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

const scratch = mkdtempSync(join(tmpdir(), 'lanescope-test-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** A new empty folder, removed when the process ends. */
export function tempFolder() {
  return mkdtempSync(join(scratch, 'f'));
}

/** Writes `{ 'relative/path': content }` under a folder, and returns the folder. */
export function writeTree(files, folder = tempFolder()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Unpacks a capture of a real machine afresh. Undefined, with a notice, where the captures are not at hand. */
export function unpackCapture(name) {
  const archive = join(process.env.LANESCOPE_TEST_DATA ?? join(ROOT, '../shared/data'), `${name}.tar.gz`);
  if (!existsSync(archive)) {
    console.log(`      notice: no ${name}.tar.gz in LANESCOPE_TEST_DATA, so what needs it is skipped`);
    return undefined;
  }
  const folder = tempFolder();
  execFileSync('tar', ['-xzf', archive, '-C', folder]);
  return join(folder, name);
}
