import type { Unit } from '../model/field.js';

/** Every unit, with what follows a number in it. */
export const UNIT_SYMBOLS: Readonly<Record<Unit, string>> = {
  bytes: 'B',
  'bytes/s': 'B/s',
  'byte-seconds': 'B s',
  celsius: '°C',
  count: '',
  hertz: 'Hz',
  joules: 'J',
  lanes: 'lanes',
  ratio: '%',
  seconds: 's',
  'transfers/s': 'T/s',
  watts: 'W',
};
