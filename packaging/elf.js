import { closeSync, lstatSync, openSync, readSync } from 'node:fs';
import { run } from './tools.js';

export function isElf(path) {
  if (!lstatSync(path).isFile()) return false;
  const [file, start] = [openSync(path), Buffer.alloc(4)];
  readSync(file, start);
  closeSync(file);
  return start.toString('latin1') === '\x7fELF';
}

const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** What a binary asks of the loader: `needs` maps each library to the symbol versions that it must have. */
export function readElf(path) {
  const text = run('readelf', ['--wide', '--file-header', '--dynamic', '--version-info', path]);
  const [before, wanted = ''] = text.split('Version needs section');
  const needs = new Map(matches(before, /\(NEEDED\).*\[(.*)\]/g).map((library) => [library, []]));
  for (const part of wanted.split('File: ').slice(1))
    needs.set(part.split(' ')[0], matches(part, /Name: (\S+) +Flags/g));
  return {
    machine: /Machine: +(.*)/.exec(before)[1],
    searchPaths: matches(before, /\((?:RPATH|RUNPATH)\).*\[(.*)\]/g).flatMap((list) => list.split(':')),
    versions: matches(text, /Index: \d+ +Cnt: \d+ +Name: (\S+)/g),
    needs,
  };
}

/** The names of the symbols that a library offers to others. */
export function exportsOf(path) {
  const text = run('readelf', ['--wide', '--dyn-syms', path]);
  return matches(text, /(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ +([^@\s]+)/g);
}
