import { UsageError } from '../../src/support/errors.js';

const MIN_SIZE = 1e6;
const MAX_SIZE = 1e15;
const PREFIXES = ['', 'k', 'm', 'g', 't'];

/** Bytes, from such as "1GB", "500 mb", "1.5G" or "2GiB". Without an i, the prefixes are decimal. */
export function parseSize(text: string, flag = 'history-size'): number {
  const [, number, prefix = '', binary] =
    /^(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?(?:b|bytes?)?$/.exec(text.trim().toLowerCase()) ?? ([] as undefined[]);
  const size = Math.floor(Number(number) * (binary ? 1024 : 1000) ** PREFIXES.indexOf(prefix));
  if (size >= MIN_SIZE && size <= MAX_SIZE) return size;
  const fault = number === undefined ? 'is not a size' : size < MIN_SIZE ? 'is less than 1MB' : 'is more than 1000TB';
  throw new UsageError(`--${flag} "${text}" ${fault}. Give one such as 500MB, 1.5GB or 2GiB.`);
}
