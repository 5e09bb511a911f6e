// What can befall the files of a history: on the disk, at the hands of a person, or from a program that is wrong.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { seal } from '../../dist/src/recording/checksum.js';
import { editJson, editText, jsonEdit, place, textEdit } from './edits.js';

const NAME_PARTS = [
  [/(?<=-)\d{8}(?=-)/, ['00000000', '00000001', '00000003', '00000009', '000000002', '999999999999999']],
  [/run\d+/, ['run0', 'run1', 'run2', 'run999999999999999']],
  [/\d{8}T\d{6}/, ['00000101T000000', '19691231T235959', '20260231T240000', '20261301T000000', '99991231T235959']],
  [/\d+s(?=\.)/, ['open', '0s', '5s-cut', '9999999999s']],
];
const namePart = fc.constantFrom(...NAME_PARTS.flatMap(([pattern, texts]) => texts.map((text) => [pattern, text])));

const ODD_ENTRIES = {
  folder: (path) => fs.mkdirSync(path),
  pipe: (path) => execFileSync('mkfifo', [path]),
  loop: (path) => fs.symlinkSync(path, path),
  endless: (path) => fs.symlinkSync('/dev/zero', path),
  empty: (path) => fs.writeFileSync(path, ''),
};

const rewrite = (path, change) => fs.writeFileSync(path, change(fs.readFileSync(path)));
const isSegment = (path) => path.endsWith('.gz');

function spoil(bytes, at, filling) {
  bytes.set(filling.subarray(0, bytes.length - (at % bytes.length)), at % bytes.length);
  return bytes;
}

/** Puts another number of the same length into a note, and makes the checksum fit. */
function forge(bytes, at, opening) {
  const text = bytes.toString('latin1');
  const numbers = [...text.matchAll(/(?<="[a-z_]+":\[?)-?\d+/g)];
  const { index, 0: old } = numbers[at % numbers.length];
  bytes.write(opening.slice(0, old.length).padEnd(old.length), index, 'latin1');
  let start = 8 + bytes.readUInt32LE(4);
  for (const { index, 0: ending } of text.matchAll(/"crc32":"\w{8}"}/g))
    seal(bytes.subarray(start, (start = index + ending.length)));
  return bytes;
}

const filling = fc.uint8Array({ minLength: 1, maxLength: 8 });

/** For each kind: what describes it, and how it is done to a sound file. */
const KINDS = {
  remove: [{}, (path) => fs.rmSync(path)],
  truncate: [{ at: place }, (path, { at }) => rewrite(path, (bytes) => bytes.subarray(0, at % bytes.length))],
  /** With a hole, which takes no room. */
  lengthen: [{ size: fc.constantFrom(2 ** 16, 2 ** 29, 2 ** 33) }, (path, { size }) => fs.truncateSync(path, size)],
  spoil: [
    { at: place, filling, isInside: fc.boolean() },
    (path, { at, filling, isInside }) =>
      rewrite(path, (bytes) =>
        isInside && isSegment(path) ? gzipSync(spoil(gunzipSync(bytes), at, filling)) : spoil(bytes, at, filling),
      ),
  ],
  replace: [
    { by: fc.constantFrom(...Object.keys(ODD_ENTRIES)) },
    (path, { by }) => {
      fs.rmSync(path);
      ODD_ENTRIES[by](path);
    },
  ],
  forge: [
    {
      at: place,
      opening: fc.constantFrom('0', '1', '7', '0.5', '-1', '4e18', '-4e18', '1e308'),
      json: jsonEdit,
      text: fc.option(textEdit(), { freq: 2 }),
    },
    (path, { at, opening, json, text }) =>
      rewrite(path, (bytes) => {
        if (isSegment(path)) return gzipSync(forge(gunzipSync(bytes), at, opening));
        return text || !path.endsWith('.json')
          ? editText(String(bytes), text ?? { at, length: 1, text: '', times: 1 })
          : editJson(String(bytes), json);
      }),
  ],
  rename: [
    { part: namePart, keepsOld: fc.boolean() },
    (path, { part, keepsOld }, folder, name) => {
      const other = join(folder, name.replace(...part));
      if (!fs.lstatSync(other, { throwIfNoEntry: false })) (keepsOld ? fs.copyFileSync : fs.renameSync)(path, other);
    },
  ],
};

/** Each to another of these files. */
export const damagesTo = (names) =>
  fc.uniqueArray(
    fc.oneof(
      ...Object.entries(KINDS).map(([kind, [about]]) =>
        fc.record({ kind: fc.constant(kind), name: fc.noBias(fc.constantFrom(...names)), ...about }),
      ),
    ),
    { minLength: 1, maxLength: 3, selector: ({ name }) => name },
  );

export const inflict = (damage, folder) =>
  KINDS[damage.kind][1](join(folder, damage.name), damage, folder, damage.name);
