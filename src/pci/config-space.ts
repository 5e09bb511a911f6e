// The few registers of config space that Lanescope reads. Offsets are those of linux/pci_regs.h.

import type { PciFunction } from './functions.js';
import { readEachUnlessHung } from './read-each.js';

export interface AerRegisters {
  readonly uncorrectable: number;
  /** Which uncorrectable errors are fatal. */
  readonly fatal: number;
  readonly correctable: number;
  readonly correctableMask: number;
}

/** A part is missing where the function does not have it. */
export interface ConfigSpace {
  readonly portNumber?: number;
  /** The largest payload that it is set to send and take, in bytes. */
  readonly payloadSize?: number;
  readonly aer?: AerRegisters;
  /** Whether access control sends peer-to-peer traffic upstream. */
  readonly redirects?: boolean;
}

/** Without CAP_SYS_ADMIN the file ends after the header, which has no capabilities. */
const BASIC_SIZE = 256;
const EXPRESS = 0x10;
const AER = 0x01;
const ACS = 0x0d;
/** Request redirect, completion redirect and egress control. */
const ACS_REDIRECTS = 0x04 | 0x08 | 0x20;

/** Offsets by capability id. A chain that loops or points astray just ends. */
function walk(first: number, lowest: number, entryAt: (at: number) => [id: number, next: number]): Map<number, number> {
  const offsets = new Map<number, number>();
  const seen = new Set<number>();
  for (let at = first & ~3; at >= lowest && !seen.has(at);) {
    seen.add(at);
    const [id, next] = entryAt(at);
    offsets.set(id, at);
    at = next & ~3;
  }
  return offsets;
}

/** Undefined if the bytes are too few to hold capabilities, or are the all ones of a function that does not answer. */
export function parseConfigSpace(bytes: Buffer): ConfigSpace | undefined {
  if (bytes.length < BASIC_SIZE || bytes.readUInt32LE(8) === 0xffffffff) return undefined;
  const dword = (at: number): number => (at + 4 <= bytes.length ? bytes.readUInt32LE(at) : 0);
  const hasCapabilities = (bytes[6] & 0x10) !== 0;
  const express = walk(hasCapabilities ? bytes[0x34] : 0, 0x40, (at) => [bytes[at], bytes[at + 1]]).get(EXPRESS);
  if (express === undefined) return {};
  const extended = walk(BASIC_SIZE, BASIC_SIZE, (at) => [dword(at) & 0xffff, dword(at) >>> 20]);
  const [aer, acs] = [extended.get(AER), extended.get(ACS)];
  return {
    portNumber: dword(express + 0x0c) >>> 24,
    payloadSize: 128 << ((dword(express + 0x08) >> 5) & 7),
    aer:
      aer === undefined
        ? undefined
        : {
            uncorrectable: dword(aer + 0x04),
            fatal: dword(aer + 0x0c),
            correctable: dword(aer + 0x10),
            correctableMask: dword(aer + 0x14),
          },
    redirects: acs === undefined ? undefined : ((dword(acs + 0x04) >>> 16) & ACS_REDIRECTS) !== 0,
  };
}

/** Those that can be read. Pass only functions that are awake: this would wake the others. */
export async function readConfigSpaces(functions: readonly PciFunction[]): Promise<Map<PciFunction, ConfigSpace>> {
  const files = await readEachUnlessHung(functions, ['config']);
  return new Map(
    functions.flatMap((each, index) => {
      const [bytes] = files[index];
      const config = typeof bytes === 'string' ? undefined : parseConfigSpace(bytes);
      return config ? [[each, config]] : [];
    }),
  );
}
