import { addon, detached } from '../../native/addon.js';
import type { OpenNvml } from '../../native/nvml.js';
import { formatPciAddress } from '../../pci/pci-address.js';
import type { Options } from '../../settings/options.js';
import { Failure } from '../../support/errors.js';
import { MILLISECOND, SECOND, within } from '../../support/time.js';
import { closeLibrary } from './library.js';
import { oneAtATime } from './one-at-a-time.js';
import { type Gpu, probe } from './probe.js';
import { reasonOf, STATUS } from './status.js';

const SCAN_TIME = 5 * SECOND;

/** A GPU that the driver counts, but that cannot be sampled. */
export interface Unusable {
  readonly index: number;
  /** Its PCI address, or "gpu" and its index where that is not known. */
  readonly device: string;
  readonly reason: string;
  /** Not ours to use, as in a Slurm job that was given other GPUs. That is no fault. */
  readonly isDenied: boolean;
}

export interface Scan {
  readonly library: OpenNvml;
  readonly gpus: readonly Gpu[];
  readonly unusable: readonly Unusable[];
  /** Of the fields that no GPU has, by name. */
  readonly missing: ReadonlyMap<string, string>;
}

async function scanGpu(
  { library, driver, simulated }: OpenNvml,
  index: number,
  options: Options,
): Promise<Gpu | Unusable> {
  const hung = { index, device: `gpu${index}`, reason: 'a call to its driver has not returned', isDenied: false };
  const describe = async (): Promise<Gpu | Unusable> => {
    const { gpu, status, model, uuid, ...place } = await detached(addon().nvmlGpu(library, index));
    if (status !== STATUS.success) {
      return {
        ...hung,
        reason: reasonOf(status),
        isDenied: status === STATUS.noPermission || status === STATUS.blocked,
      };
    }
    const address = (hung.device = formatPciAddress({ ...place, function: 0 }));
    return probe({ vendor: 'nvidia', address, index, model: model || 'NVIDIA', uuid, driver, simulated }, gpu, options);
  };
  const stop = AbortSignal.timeout(SCAN_TIME / MILLISECOND);
  const described = oneAtATime(`${String(options.nvmlLibrary)} ${index}`, stop, describe).catch((error: unknown) => {
    if (stop.aborted) return hung;
    throw error;
  });
  return within(SCAN_TIME, described, hung);
}

/** Each GPU is scanned by itself, so that one that hangs costs no other. If none is usable, it closes the library. */
export async function scan(library: OpenNvml, options: Options): Promise<Scan> {
  const all = await Promise.all(Array.from({ length: library.count }, (_, index) => scanGpu(library, index, options)));
  const gpus = all.filter((each) => 'handle' in each);
  const unusable = all.filter((each) => 'reason' in each);
  if (gpus.length === 0) {
    await closeLibrary(library);
    throw new Failure(
      `No NVIDIA GPU can be sampled. GPU 0: ${unusable[0].reason}. Check nvidia-smi and the kernel log.`,
    );
  }
  const missing = [...gpus[0].missing].filter(([field]) => gpus.every((gpu) => gpu.missing.has(field)));
  return {
    library,
    gpus,
    unusable,
    missing: new Map(missing.map(([{ name }, reason]) => [name, `NVIDIA GPU: ${reason}.`])),
  };
}
