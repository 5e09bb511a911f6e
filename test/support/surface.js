import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { start } from './cli.js';
import { FIXTURE } from './recordings.js';
import { smallServer } from './pci-tree.js';

/** Every key of some JSON, with the keys that lead to it. */
function keysOf(json, path) {
  if (Array.isArray(json)) return json.flatMap((item) => keysOf(item, path));
  if (typeof json !== 'object' || json === null) return [];
  return Object.entries(json).flatMap(([key, value]) => [
    `${path}.${key}`,
    ...keysOf(value, key === 'children' ? path : `${path}.${key}`),
  ]);
}

/** The exported values and types of each entry point, and the members of its types. */
function exportsOf(root) {
  const entries = Object.entries(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).exports).filter(
    ([, path]) => path.endsWith('.js'),
  );
  const files = entries.map(([, path]) => join(root, path.replace(/\.js$/, '.d.ts')));
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [], lib: ['lib.es2023.d.ts'] });
  const checker = program.getTypeChecker();
  return entries.flatMap(([entry], index) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(files[index]))).flatMap((symbol) => {
      const type = checker.getDeclaredTypeOfSymbol(
        symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol,
      );
      const members =
        type.flags & ts.TypeFlags.Object ? type.getProperties().filter(({ name }) => !name.startsWith('__@')) : [];
      return [`${entry} ${symbol.name}`, ...members.map(({ name }) => `${entry} ${symbol.name}.${name}`)];
    }),
  );
}

/** All that a program can depend on in the built package at `root`, as sorted lists of names. */
export async function surfaceOf(root) {
  const output = async (...args) =>
    (await start(process.execPath, [join(root, 'bin/run.js'), ...args]).finished).stdout;
  const machine = ['--sysfs', smallServer().sysfs, '--simulate', '--json'];
  const [fields, topo, doctor, watch, csv] = await Promise.all([
    output('fields', '--all', ...machine),
    output('topo', ...machine),
    output('doctor', ...machine),
    output('replay', FIXTURE, '--speed', 'max', '--json'),
    output('export', FIXTURE, '--format', 'csv', '-o', '-'),
  ]);
  const { commands } = JSON.parse(readFileSync(join(root, 'oclif.manifest.json'), 'utf8'));
  const json = {
    fields: JSON.parse(fields),
    topo: JSON.parse(topo),
    doctor: JSON.parse(doctor),
    watch: watch
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  };
  const surface = {
    'commands and flags': Object.values(commands).flatMap(({ id, flags }) => [
      id,
      ...Object.values(flags).flatMap(({ name, type, char, aliases = [] }) =>
        [name, ...aliases, ...(char ? [char] : [])].map((each) => `${id} ${each} ${type}`),
      ),
    ]),
    'metrics and labels': json.fields.fields.flatMap(({ name, kind, unit, module, labels }) => [
      `${name} ${kind} ${unit} ${module}`,
      ...labels.map((label) => `${name} {${label}}`),
    ]),
    'JSON keys and CSV columns': [
      ...Object.entries(json).flatMap(([command, value]) => keysOf(value, command)),
      csv.split('\n')[0],
    ],
    exports: exportsOf(root),
  };
  return Object.fromEntries(Object.entries(surface).map(([part, names]) => [part, [...new Set(names)].sort()]));
}
