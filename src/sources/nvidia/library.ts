import { addon } from '../../native/addon.js';
import type { OpenNvml } from '../../native/nvml.js';
import type { Options } from '../../settings/options.js';
import { Absent, DriverNotLoaded, Failure, messageOf } from '../../support/errors.js';
import { MILLISECOND, within } from '../../support/time.js';
import { oneAtATime } from './one-at-a-time.js';
import { reasonOf, STATUS } from './status.js';

const DEFAULT_LIBRARY = 'libnvidia-ml.so.1';

function explainLoadFailure(message: string, path: string): Failure {
  if (!message.startsWith(`${path}: cannot open shared object file: No such file`)) {
    return new Failure(`Cannot load NVML: ${message}. Point --nvml-library at the driver's ${DEFAULT_LIBRARY}.`);
  }
  return path === DEFAULT_LIBRARY
    ? new Absent(`No NVIDIA driver found: ${path} is not installed. If it is elsewhere, pass --nvml-library PATH.`)
    : new Failure(`There is no ${path}. Point --nvml-library at the driver's ${DEFAULT_LIBRARY}.`);
}

function explainStatus(status: number, path: string): Failure {
  switch (status) {
    case STATUS.success:
    case STATUS.noGpu:
      return new Absent("NVIDIA's driver lists no GPU. In a container, pass one in, as with docker run --gpus all.");
    case STATUS.noDriver:
      return new DriverNotLoaded(
        "NVML is installed, but NVIDIA's kernel driver is not loaded. Load it with modprobe nvidia.",
      );
    case STATUS.noFunction:
      return new Failure(`${path} is not NVML. Point --nvml-library at the driver's ${DEFAULT_LIBRARY}.`);
    case STATUS.versionMismatch:
      return new Failure("NVML and NVIDIA's kernel driver differ in version, as after an update. Reboot the machine.");
    default:
      return new Failure(`Cannot start NVML: ${reasonOf(status)}. Check that nvidia-smi works for this user.`);
  }
}

/** Lets go of the driver. A call that is stuck puts that off, but does not hold up the caller. */
export async function closeLibrary({ library }: OpenNvml): Promise<void> {
  await within(400 * MILLISECOND, addon().nvmlClose(library), undefined);
}

/** Starts NVML, which may take minutes or never end. Throws unless it lists a GPU. */
export async function openLibrary(
  { nvmlLibrary: path = DEFAULT_LIBRARY }: Options,
  stop: AbortSignal,
): Promise<OpenNvml> {
  const opened = await oneAtATime(path, stop, () => addon().nvmlOpen(path)).catch((error: unknown) => {
    throw explainLoadFailure(messageOf(error), path);
  });
  if (opened.status === STATUS.success && opened.count > 0) return opened;
  await closeLibrary(opened);
  throw explainStatus(opened.status, path);
}
