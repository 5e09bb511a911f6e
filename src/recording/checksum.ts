// A record batch ends with the CRC-32 of all its other bytes, so it can be checked without believing any of them.
// The digits are part of a last note, which readers that know no checksums pass over.

import { crc32 } from 'node:zlib';

const OPENING = '{"type":"checksum",';
const KEY = '"crc32":"';
const UNSEALED = '00000000"}';

/** The note to follow so many bytes of other notes. Blanks bring its end to a multiple of 8, so no padding follows. */
export function checksumNote(before: number): string {
  const blanks = -(before + OPENING.length + KEY.length + UNSEALED.length) & 7;
  return OPENING + ' '.repeat(blanks) + KEY + UNSEALED;
}

function endingOf(message: Buffer): string {
  const digits = crc32(message.subarray(0, -UNSEALED.length)).toString(16);
  return `${digits.padStart(8, '0')}"}`;
}

/** Fills in the digits of a message that ends with `checksumNote`. */
export function seal(message: Buffer): Buffer {
  message.write(endingOf(message), message.length - UNSEALED.length, 'latin1');
  return message;
}

export const holdsChecksum = (bytes: Buffer): boolean => bytes.includes(OPENING);

export function isSealed(message: Buffer): boolean {
  return message.toString('latin1', message.length - UNSEALED.length) === endingOf(message);
}
