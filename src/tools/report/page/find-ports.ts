import type { Port } from './data.js';

/** "port 16" or "switch 3", as people write them. */
const NUMBERED = /\b(port|switch)\s*#?(\d+)(?![\w:.])/g;

/**
 * The places of the ports that have every word of the query. A bare number is a port's own where any has it,
 * since nearly every address holds the same digits somewhere.
 */
export function findPorts(ports: readonly Port[], query: string): number[] {
  const text = query.normalize('NFKC').toLowerCase();
  const words = text
    .replace(NUMBERED, ' ')
    .split(/[\s,;]+/)
    .filter(Boolean);
  const hasNumber = ({ number }: Port, digits: string): boolean => number === String(Number(digits));
  const textOf = ({ label, aliases, group }: Port): string => `${label} ${aliases} ${group}`.toLowerCase();
  const tests = [
    ...Array.from(
      text.matchAll(NUMBERED),
      ([, what, digits]) =>
        (port: Port) =>
          what === 'port' ? hasNumber(port, digits) : port.switchIndex === Number(digits),
    ),
    ...words.map((word) =>
      /^\d+$/.test(word) && ports.some((port) => hasNumber(port, word))
        ? (port: Port) => hasNumber(port, word)
        : (port: Port) => textOf(port).includes(word),
    ),
  ];
  if (tests.length === 0) return [];
  // Every port of a switch has that one's address, so those that have the words in their own name come first.
  const isOwn = (at: number): number => Number(words.every((word) => ports[at].label.toLowerCase().includes(word)));
  const found = ports.flatMap((port, at) => (tests.every((test) => test(port)) ? at : []));
  return found.sort((a, b) => isOwn(b) - isOwn(a));
}
