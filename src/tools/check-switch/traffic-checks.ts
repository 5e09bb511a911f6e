import { listed, percent, withPrefix } from '../../support/text.js';
import type { Outcome } from './check.js';
import { type ChipLog, MAX_USE, type Side } from './chip-log.js';
import type { Transfer } from './transfer.js';

/** About 20 bytes of header and framing, on payloads from 512 bytes down to 64. */
const [MIN_RATIO, MAX_RATIO] = [1.02, 1.35];
/** Of the bytes that are judged: the most that may be other traffic, or may be wrong by timing. */
const MAX_DOUBT = 0.02;
const MAX_IMBALANCE = 0.02;
const MIN_BALANCED_BYTES = 1e9;

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
const nameOf = ({ port, direction }: Side): string => `port ${port.id} ${direction}`;

/** What a side would have carried during the transfer without it, at the higher of its rates before and after. */
export function backgroundOf({ before, during, after }: Side): number {
  return Math.max(before.bytes / before.span || 0, after.bytes / after.span || 0) * during.span;
}

/** The sides that carried most of a transfer on top of their usual traffic. */
const carriersOf = ({ sides }: ChipLog, bytes: number): Side[] =>
  sides.filter((side) => side.during.bytes - backgroundOf(side) > bytes / 2);

/** Why these sides cannot be held against a transfer, if so. */
function obstacleOf(sides: readonly Side[], bytes: number, margin: number): string | undefined {
  if (sides.some(({ during }) => during.doubt === Infinity || during.span === 0))
    return 'A read failed or came too late during the transfer. Try again.';
  const busy = sides.filter((side) => backgroundOf(side) > bytes * margin);
  if (busy.length > 0) return `Other traffic hides the transfer on ${listed(busy.map(nameOf), 4)}. Try when idle.`;
  return sides.some(({ during }) => during.doubt > bytes * margin)
    ? 'The transfer was too short, or sweeps were held up. Give more --bytes, or try when idle.'
    : undefined;
}

function checkSize(judged: readonly Side[], bytes: number): Outcome {
  const obstacle = obstacleOf(judged, bytes, MAX_DOUBT);
  if (obstacle) return ['unknown', obstacle];
  const ratios = judged.map((side) => (side.during.bytes - backgroundOf(side)) / bytes);
  const parts = judged.map((side, index) => {
    const extra = ((ratios[index] - 1) * bytes) / side.during.packets;
    return `${ratios[index].toFixed(3)} on ${nameOf(side)}${extra >= 1 && extra < Infinity ? ` (${extra.toFixed(0)} B more a packet)` : ''}`;
  });
  return [
    ratios.every((ratio) => ratio >= MIN_RATIO && ratio <= MAX_RATIO) ? 'agrees' : 'differs',
    `Counted over moved, for ${withPrefix(bytes, 'B')}: ${listed(parts, 6)}. ${MIN_RATIO} to ${MAX_RATIO} is expected.`,
  ];
}

type TransferOutcomes = Record<'transfer-size' | 'transfer-direction' | 'transfer-kind', Outcome>;

const untold = (why: string): TransferOutcomes => ({
  'transfer-size': ['unknown', why],
  'transfer-direction': ['unknown', why],
  'transfer-kind': ['unknown', why],
});

/** `transfer` is the one that was made, or else why there was none. */
export function checkTransfer(log: ChipLog, transfer: Transfer | string): TransferOutcomes {
  if (typeof transfer === 'string') return untold(transfer);
  const { bytes, entries } = transfer;
  const carriers = carriersOf(log, bytes);
  if (!entries) {
    const unseen = obstacleOf(log.sides, bytes, 0.25) ?? 'No port of this switch carried half of the transfer.';
    const size: Outcome = carriers.length > 0 ? checkSize(carriers, bytes) : ['unknown', unseen];
    return { ...untold('Only --read knows which way the bytes go.'), 'transfer-size': size };
  }
  const entry = entries.get(log.chip.address);
  if (entry === undefined) return untold('The device is not behind this switch.');
  const expected = log.sides
    .filter(({ port, direction }) => (direction === 'receive' ? port.id === entry : port.upstream))
    .sort((a, b) => Number(a.port.upstream) - Number(b.port.upstream));
  const obstacle = obstacleOf(expected, bytes, 0.25);
  if (obstacle) return untold(obstacle);

  const route = expected.map(nameOf).join(' and ');
  if (!expected.every((side) => carriers.includes(side))) {
    const seen = `Expected on ${route}; seen on ${listed(carriers.map(nameOf), 6) || 'no port'}.`;
    return {
      'transfer-size': checkSize(carriers.length > 0 ? carriers : expected, bytes),
      'transfer-direction': ['differs', seen],
      'transfer-kind': ['unknown', 'The transfer was not seen where it was expected.'],
    };
  }
  const writes = Math.min(...expected.map(({ during }) => during.writeBytes / during.bytes));
  const unclear = obstacleOf(expected, bytes, 0.05);
  return {
    'transfer-size': checkSize(expected, bytes),
    'transfer-direction': ['agrees', `Seen on ${route}.`],
    'transfer-kind': unclear
      ? ['unknown', unclear]
      : [writes >= 0.9 ? 'agrees' : 'differs', `${percent(writes)} of it was writes.`],
  };
}

export function checkBalance({ sides }: ChipLog): Outcome {
  const totalOf = (way: string): number =>
    sum(sides.flatMap(({ direction, all }) => (direction === way ? all.bytes : [])));
  const [entered, left] = [totalOf('receive'), totalOf('transmit')];
  const most = Math.max(entered, left);
  const doubt = Math.hypot(...sides.map(({ all }) => all.doubt));
  if (doubt === Infinity) return ['unknown', 'A read failed or came too late.'];
  if (most < MIN_BALANCED_BYTES) return ['unknown', 'Less than 1 GB crossed the switch.'];
  const seen = `The ports received ${withPrefix(entered, 'B')}, and transmitted ${withPrefix(left, 'B')}`;
  const excess = Math.abs(entered - left) - most * MAX_IMBALANCE;
  if (excess > doubt) return ['differs', `${seen}.`];
  return excess <= 0 && doubt <= most * MAX_DOUBT
    ? ['agrees', `${seen}.`]
    : ['unknown', `${seen}, in bursts too short or sweeps too uneven to judge by.`];
}

export function checkLinkLimit({ sides }: ChipLog): Outcome {
  const fullest = sides.reduce((best, side) => (side.peakUse > best.peakUse ? side : best));
  if (fullest.peakUse < 0.7) return ['unknown', `No link was near its capacity: ${percent(fullest.peakUse)} at most.`];
  const seen = `The fullest was ${nameOf(fullest)}, at ${percent(fullest.peakUse)} of its capacity.`;
  return [fullest.peakUse > MAX_USE ? 'differs' : 'agrees', seen];
}
