import { excludedAddresses } from '../../../pci/excluded.js';
import { isExcluded, type Options } from '../../../settings/options.js';
import { entryOf } from '../../../support/collections.js';
import type { Card } from './card.js';

/** For each session's options, the addresses to leave alone, so that no GPU is asked twice who it is. */
const known = new WeakMap<Options, Set<string>>();
const addressesOf = (options: Options): Set<string> => entryOf(known, options, () => new Set());

/** Whether `--exclude` names a GPU by what is known without asking it: its address, "gpu0" or "card1". */
export function isPlaceExcluded(options: Options, index: number, address?: string): boolean {
  if (isExcluded(options, `gpu${index}`, address)) return true;
  return address !== undefined && (addressesOf(options).has(address) || excludedAddresses(options).has(address));
}

/** Whether `--exclude` names a GPU by that, or by its UUID or model. */
export function isCardExcluded(options: Options, { index, address, uuid, model }: Card): boolean {
  // A list is split at blanks, so a model that was typed in full arrives as its words.
  const isTypedInFull = model.split(/\s+/).every((word) => isExcluded(options, word));
  if (isTypedInFull || isExcluded(options, model, uuid || undefined)) addressesOf(options).add(address);
  return isPlaceExcluded(options, index, address);
}
