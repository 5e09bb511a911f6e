/** The results of NVML's calls that we tell apart. */
export const STATUS = {
  success: 0,
  uninitialized: 1,
  invalidArgument: 2,
  notSupported: 3,
  noPermission: 4,
  noPower: 8,
  noDriver: 9,
  noFunction: 13,
  lost: 15,
  resetNeeded: 16,
  blocked: 17,
  versionMismatch: 18,
  deprecated: 26,
  noGpu: 28,
} as const;

const UNSUPPORTED = 'the GPU or its driver does not offer it';

const REASONS = new Map<number, string>([
  [STATUS.uninitialized, 'NVML has been shut down'],
  [STATUS.invalidArgument, UNSUPPORTED],
  [STATUS.notSupported, UNSUPPORTED],
  [STATUS.deprecated, UNSUPPORTED],
  [STATUS.noPermission, 'the driver denies this user access'],
  [STATUS.noPower, 'a power cable is not attached'],
  [STATUS.noDriver, 'the driver is not loaded'],
  [STATUS.noFunction, 'the driver is too old'],
  [STATUS.lost, 'it has fallen off the bus'],
  [STATUS.resetNeeded, 'it needs a reset'],
  [STATUS.blocked, 'a cgroup or container blocks access to it'],
]);

export function reasonOf(status: number): string {
  return REASONS.get(status) ?? `NVML gives error ${status}`;
}

/** Whether asking again is pointless. It says nothing of the GPU's health. */
export function isRefusal(status: number): boolean {
  return REASONS.get(status) === UNSUPPORTED || status === STATUS.noPermission || status === STATUS.noFunction;
}

/** Why a GPU counts as lost, given the results of some calls to it. One failed value is not enough. */
export function problemOf(statuses: readonly number[]): string | undefined {
  if (statuses.includes(STATUS.lost)) return reasonOf(STATUS.lost);
  const fault = statuses.includes(STATUS.success) ? undefined : statuses.find((status) => !isRefusal(status));
  return fault === undefined ? undefined : reasonOf(fault);
}
