// Advanced Error Reporting: the kernel's counts, and the names of the bits behind them.

import { type FileResult, textOf } from '../native/read-files.js';

export const SEVERITIES = ['correctable', 'nonfatal', 'fatal'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** By severity. The kernel answers them from memory, so they wake nothing. */
export const AER_FILES = SEVERITIES.map((severity) => `aer_dev_${severity}`);
export const ROOT_PORT_FILES = ['cor', 'nonfatal', 'fatal'].map((severity) => `aer_rootport_total_err_${severity}`);

/** Its bit in the status register, our name, and its names in the kernel's files and in the kernel's documentation. */
type ErrorType = readonly [bit: number, type: string, ...spellings: string[]];

const CORRECTABLE: readonly ErrorType[] = [
  [0, 'receiver', 'RxErr', 'Receiver Error'],
  [6, 'bad_tlp', 'BadTLP'],
  [7, 'bad_dllp', 'BadDLLP'],
  [8, 'replay_rollover', 'Rollover', 'RELAY_NUM Rollover', 'REPLAY_NUM Rollover'],
  [12, 'replay_timeout', 'Timeout', 'Replay Timer Timeout'],
  [13, 'advisory_nonfatal', 'NonFatalErr'],
  [14, 'internal', 'CorrIntErr', 'Corrected Internal Error'],
  [15, 'header_log_overflow', 'HeaderOF'],
];

const UNCORRECTABLE: readonly ErrorType[] = [
  [0, 'undefined'],
  [4, 'data_link_protocol', 'DLP'],
  [5, 'surprise_down', 'SDES', 'Surprise Down Error'],
  [12, 'poisoned_tlp', 'TLP'],
  [13, 'flow_control_protocol', 'FCP'],
  [14, 'completion_timeout', 'CmpltTO'],
  [15, 'completer_abort', 'CmpltAbrt'],
  [16, 'unexpected_completion', 'UnxCmplt'],
  [17, 'receiver_overflow', 'RxOF'],
  [18, 'malformed_tlp', 'MalfTLP'],
  [19, 'ecrc'],
  [20, 'unsupported_request', 'UnsupReq'],
  [21, 'acs_violation', 'ACSViol'],
  [22, 'internal', 'UncorrIntErr', 'Uncorrectable Internal Error'],
  [23, 'multicast_blocked_tlp', 'BlockedTLP', 'MC Blocked TLP'],
  [24, 'atomic_op_blocked', 'AtomicOpBlocked', 'AtomicOp Egress Blocked'],
  [25, 'tlp_prefix_blocked', 'TLPBlockedErr', 'TLP Prefix Blocked Error'],
  [26, 'poisoned_tlp_blocked', 'PoisonTLPBlocked'],
  [27, 'dmwr_request_blocked', 'DMWrReqBlocked'],
  [28, 'ide_check'],
  [29, 'misrouted_ide_tlp', 'MisIDETLP'],
  [30, 'pcrc_check'],
  [31, 'tlp_translation_blocked', 'TLPXlatBlocked'],
];

const bare = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');
const TYPES = new Map(
  [...CORRECTABLE, ...UNCORRECTABLE].flatMap(([, type, ...names]) =>
    [type, ...names].map((name) => [bare(name), type]),
  ),
);

function typeOf(name: string): string {
  const words = name.replace(/^dev_\w+_errs_/, '').match(/[a-z0-9]+/gi) ?? [];
  return TYPES.get(bare(name)) ?? words.join('_').toLowerCase().slice(0, 64);
}

/** The types whose bits are set in a status register. */
export function typesIn(severity: Severity, status: number): string[] {
  const known = severity === 'correctable' ? CORRECTABLE : UNCORRECTABLE;
  const bits = Array.from({ length: 32 }, (_, bit) => bit).filter((bit) => (status >>> bit) & 1);
  return bits.map((bit) => known.find((each) => each[0] === bit)?.[1] ?? `bit_${bit}`);
}

/** With the name that the kernel log and lspci use, where that is another. */
export function describeType(type: string): string {
  const kernelName = [...CORRECTABLE, ...UNCORRECTABLE].find((each) => each[1] === type)?.at(2) ?? type;
  return type === 'internal' || bare(String(kernelName)) === bare(type) ? type : `${type} (${kernelName})`;
}

export interface AerCounts {
  /** One message may tell of several errors, so this need not be their sum. */
  readonly messages: bigint | undefined;
  readonly byType: ReadonlyMap<string, bigint>;
}

/** From one of `AER_FILES`. A line that is not a name and a count is skipped. */
export function parseAerCounts(file: FileResult): AerCounts {
  const byType = new Map<string, bigint>();
  let messages;
  for (const line of textOf(file)?.split('\n') ?? []) {
    const words = line.trim().split(/\s+/);
    const count = words.pop() ?? '';
    const type = typeOf(words.join(' '));
    if (type === '' || !/^\d{1,20}$/.test(count)) continue;
    if (type.startsWith('total_err')) messages = BigInt(count);
    else byType.set(type, BigInt(count));
  }
  return { messages, byType };
}
