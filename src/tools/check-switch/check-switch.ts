import type { Options } from '../../settings/options.js';
import { openChips } from '../../sources/h3p/library.js';
import { selectChips } from '../../sources/h3p/select.js';
import { messageOf } from '../../support/errors.js';
import { counted, listed, warn, withPrefix } from '../../support/text.js';
import { observe } from './observe.js';
import { type Result, resultOf } from './result.js';
import { commandTransfer, readableDevices, readTransfer, type Transfer } from './transfer.js';

export type TransferRequest =
  | { readonly device: string; readonly bytes: number | undefined }
  | { readonly command: readonly string[]; readonly bytes: number };

export interface CheckOutcome {
  readonly result: Result;
  readonly hasTransferFailed: boolean;
  /** How to check more, if no transfer was asked for. */
  readonly advice: string | undefined;
}

/** Holds the chosen switches against what Lanescope assumes of them. */
export async function checkSwitches(
  options: Options,
  duration: number,
  asked?: TransferRequest,
): Promise<CheckOutcome> {
  const listings = await openChips(options);
  const chips = selectChips(listings, options);
  const devices = asked && 'command' in asked ? [] : readableDevices(chips, options.sysfs);
  const planned =
    asked &&
    ('command' in asked
      ? commandTransfer(asked.command, asked.bytes)
      : readTransfer(asked.device, asked.bytes, devices));

  let transfer: Transfer | string = planned ?? 'No transfer was given.';
  const run = (each: Transfer) => async (): Promise<void> => {
    await each.run().catch((error: unknown) => {
      // The message may hold a path, so it stays out of the result.
      warn(`The transfer failed: ${messageOf(error)}.`, 'error');
      transfer = 'The transfer failed.';
    });
  };
  const then = planned ? `, then through a transfer of ${withPrefix(planned.bytes, 'B')}` : '';
  const announce = (): void => warn(`Watching ${counted(chips.length, 'switch', 'switches')}${then}.`, 'info');
  const logs = await observe(chips, options, duration, announce, planned && run(planned));

  const [{ libraryVersion }] = chips;
  const how =
    devices.length > 0
      ? `add --read with one of: ${listed(
          devices.map(({ name }) => name),
          8,
        )}`
      : 'add --bytes SIZE and, after "--", a command that moves that much through a switch';
  return {
    result: resultOf({ logs, listings, libraryVersion, transfer, wantsPriority: !options.noRealtime }),
    hasTransferFailed: planned !== undefined && transfer !== planned,
    advice: planned ? undefined : `To hold the counters against a known transfer, ${how}.`,
  };
}
