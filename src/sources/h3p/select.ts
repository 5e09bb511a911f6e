import type { Options } from '../../settings/options.js';
import { firstUnmatched, selects } from '../../settings/values.js';
import { UsageError } from '../../support/errors.js';
import { listed } from '../../support/text.js';
import { type Chip, chipId } from './chip.js';

/** The chips that `--device` and `--port` choose, each once however often it is listed. */
export function selectChips<Found extends Chip>(chips: readonly Found[], { devices, ports }: Options): Found[] {
  const unknownDevice = firstUnmatched(
    devices,
    chips.map(({ index, address }) => [index, address]),
  );
  if (unknownDevice !== undefined) {
    const known = listed(chips.map(({ index, address }) => `${index} (${address})`));
    throw new UsageError(`Unknown device ${unknownDevice}. The switches are: ${known}.`);
  }
  const chosen = chips
    .filter((chip) => selects(devices, chip.index, chip.address))
    .filter((chip, index, all) => all.findIndex((other) => chipId(other) === chipId(chip)) === index);

  const knownPorts = new Set(chosen.flatMap((chip) => chip.ports.map(({ id }) => id)).sort((a, b) => a - b));
  const unknownPort = firstUnmatched(
    ports,
    [...knownPorts].map((id) => [id]),
  );
  if (unknownPort !== undefined)
    throw new UsageError(`Unknown port ${unknownPort}. The ports are: ${listed(knownPorts)}.`);
  return chosen;
}
