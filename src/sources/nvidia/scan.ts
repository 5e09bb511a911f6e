import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { addon } from '../../native/addon.js';
import type { OpenNvml } from '../../native/nvml.js';
import { formatPciAddress, isPciAddress } from '../../pci/pci-address.js';
import { entriesOf } from '../../pci/sysfs.js';
import type { Options } from '../../settings/options.js';
import { Absent, Failure } from '../../support/errors.js';
import type { Card } from '../common/gpu/card.js';
import { isCardExcluded, isPlaceExcluded } from '../common/gpu/exclusion.js';
import { closeLibrary, openLibrary } from './library.js';
import { oneAtATime } from './one-at-a-time.js';
import type { Gpu } from './probe.js';
import { reasonOf, STATUS } from './status.js';

/** A GPU that is `denied` is not ours to use, as in a Slurm job that was given others. That is no fault. */
export type Outcome =
  | { readonly kind: 'waiting' }
  | { readonly kind: 'excluded' }
  | { readonly kind: 'denied' | 'failed'; readonly reason: string }
  | { readonly kind: 'usable'; readonly gpu: Gpu };

/** A GPU that the driver counts, with what is known of it so far. */
export interface Place {
  readonly index: number;
  address?: string;
  /** What an XID's event calls it. */
  id?: number;
  card?: Card;
  outcome: Outcome;
}

const ALL_EXCLUDED = 'Every NVIDIA GPU is left out by --exclude.';

/** The GPUs that the kernel driver has, in NVML's order. Listing them touches none. */
function listAddresses({ procfs }: Options): string[] {
  return entriesOf(join(procfs, 'driver/nvidia/gpus')).filter(isPciAddress);
}

/** One start of NVML, and its GPUs. Each is attached by itself, so that one that is slow or hangs costs no other. */
export class Scan {
  /** Undefined while NVML is starting. */
  library: OpenNvml | undefined;
  places: readonly Place[] = [];
  /** Why there is nothing to sample. The driver has then been let go. */
  failure: Failure | undefined;
  /** When every GPU has answered, which may be never. */
  readonly settled: Promise<void>;
  private listed: readonly string[];
  private readonly closed = new AbortController();

  constructor(private readonly options: Options) {
    this.listed = listAddresses(options);
    this.settled = this.run().catch(async (error: unknown) => {
      await this.close();
      if (!(error instanceof Failure)) throw error;
      this.failure = error;
    });
  }

  get gpus(): Gpu[] {
    return this.places.flatMap(({ outcome }) => (outcome.kind === 'usable' ? outcome.gpu : []));
  }

  /** Why each field that no GPU has is missing, by its name. */
  get missing(): Map<string, string> {
    const { gpus } = this;
    const missing = [...(gpus.at(0)?.missing ?? [])].filter(([field]) => gpus.every((gpu) => gpu.missing.has(field)));
    return new Map(missing.map(([{ name }, reason]) => [name, `NVIDIA GPU: ${reason}.`]));
  }

  /** Whether a GPU has come since the start. NVML shows such a one only when it is started anew. */
  async hasNewGpu(): Promise<boolean> {
    if (listAddresses(this.options).some((address) => !this.listed.includes(address))) return true;
    return this.library !== undefined && (await addon().nvmlCount(this.library.library)) > this.library.count;
  }

  /** Gives a place a new outcome. Until then it keeps its old one. */
  async attach(place: Place): Promise<void> {
    const { library, options } = this;
    const { signal } = this.closed;
    if (!library) return;
    if (isPlaceExcluded(options, place.index, place.address)) {
      place.outcome = { kind: 'excluded' };
      return;
    }
    try {
      const key = `${String(options.nvmlLibrary)} ${place.index}`;
      const outcome = await oneAtATime(key, signal, () => this.describe(place, library));
      if (!isDeepStrictEqual(outcome, place.outcome)) place.outcome = outcome;
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Lets go of the driver, now or as soon as it has started. */
  async close(): Promise<void> {
    this.closed.abort();
    if (this.library) await closeLibrary(this.library);
  }

  private async run(): Promise<void> {
    const { options } = this;
    if (this.listed.length > 0 && this.listed.every((address, index) => isPlaceExcluded(options, index, address)))
      throw new Absent(ALL_EXCLUDED);
    const library = (this.library = await openLibrary(options, this.closed.signal));
    if (this.closed.signal.aborted) return closeLibrary(library);
    // Starting NVML may have loaded the kernel driver. In a container, that may list GPUs that NVML does not.
    const listed = listAddresses(options);
    const addresses = listed.length === library.count ? (this.listed = listed) : [];
    this.places = Array.from({ length: library.count }, (_, index) => ({
      index,
      address: addresses.at(index),
      outcome: { kind: 'waiting' },
    }));
    await Promise.all(this.places.map((place) => this.attach(place)));
    if (this.gpus.length > 0) return;
    for (const { index, address, outcome } of this.places) {
      if (!('reason' in outcome)) continue;
      const gpu = `GPU ${index}${address === undefined ? '' : ` (${address})`}`;
      throw new Failure(
        `No NVIDIA GPU can be sampled. ${gpu}: ${outcome.reason}. Check nvidia-smi and the kernel log.`,
      );
    }
    throw new Absent(ALL_EXCLUDED);
  }

  private async describe(place: Place, { library, driver, simulated }: OpenNvml): Promise<Outcome> {
    const { gpu, status, id, index, model, uuid, ...at } = await addon().nvmlGpu(library, place.index, place.address);
    if (status !== STATUS.success) {
      const isDenied = status === STATUS.noPermission || status === STATUS.blocked;
      return { kind: isDenied ? 'denied' : 'failed', reason: reasonOf(status) };
    }
    const address = formatPciAddress({ ...at, function: 0 });
    const card = { vendor: 'nvidia', address, index, model: model || 'NVIDIA', uuid, driver, simulated } as const;
    Object.assign(place, { address, id, card });
    if (isCardExcluded(this.options, card)) return { kind: 'excluded' };
    const { probe } = await import('./probe.js');
    return { kind: 'usable', gpu: await probe(card, gpu, this.options) };
  }
}
