import { existsSync } from 'node:fs';
import type { Field } from '../../model/field.js';
import { defineSeries, type Labels, type Series } from '../../model/table.js';
import { type FileResult, textOf } from '../../native/read-files.js';
import { type AerCounts, describeType, parseAerCounts, SEVERITIES, type Severity } from '../../pci/aer.js';
import type { FunctionKind, PciFunction } from '../../pci/functions.js';
import type { LinkState } from '../../pci/link-reader.js';
import type { DeviceReading } from '../../sampling/polled-feed.js';
import { type Options, wants } from '../../settings/options.js';
import { listed } from '../../support/text.js';
import { AER_FIELDS, DEVICE_INFO, LINK_FIELDS } from './fields.js';
import { LinkHistory } from './link-history.js';

const TITLES: Partial<Record<FunctionKind, string>> = {
  gpu: 'PCIe GPUs',
  nic: 'PCIe NICs',
  disk: 'PCIe disks',
  'root-port': 'PCIe root ports',
  'upstream-port': 'PCIe switch ports',
  'downstream-port': 'PCIe switch ports',
};

const LINK_ROWS: readonly [
  field: Field,
  title: string,
  of: (link: LinkState, changes: number) => number | undefined,
][] = [
  [LINK_FIELDS.speed, 'Speed', ({ current }) => current?.speed],
  [LINK_FIELDS.width, 'Width', ({ current }) => current?.width],
  [LINK_FIELDS.expectedSpeed, 'Expected speed', ({ expected }) => expected?.speed],
  [LINK_FIELDS.expectedWidth, 'Expected width', ({ expected }) => expected?.width],
  [LINK_FIELDS.maxSpeed, 'Highest speed', ({ max }) => max?.speed],
  [LINK_FIELDS.maxWidth, 'Greatest width', ({ max }) => max?.width],
  [LINK_FIELDS.changes, 'Changes', (_, changes) => changes],
];

/** The errors of a bad signal, which have a series even at 0. All types would be 54 series for each function. */
const SIGNAL_ERRORS = ['receiver', 'bad_tlp', 'bad_dllp'];

const isSame = (a: FileResult | undefined, b: FileResult): boolean =>
  typeof a === 'object' && typeof b === 'object' ? a.equals(b) : a === b;

/** The latest values of one function. A series begins when there is something to say, and then stays. */
export class FunctionTable {
  private readonly device: string;
  private readonly title: string;
  private readonly subject: string;
  private readonly info: readonly Series[];
  private readonly values = new Map<Series, number | bigint | undefined>();
  private readonly history = new LinkHistory();
  private linkSeries: readonly (Series | undefined)[] | undefined;
  private readonly aerSeries = SEVERITIES.map(() => new Map<string, Series>());
  private aerFiles: readonly FileResult[] = [];
  private hasLinkValues = false;
  private readonly seenTypes = new Set<string>();
  private readonly events: NonNullable<DeviceReading['events']>[number][] = [];

  constructor(
    { address, kind, parent }: PciFunction,
    name: string,
    private readonly options: Options,
  ) {
    this.device = address;
    this.title = TITLES[kind] ?? 'PCIe other functions';
    this.subject = `${address} ${name}`;
    const labels = { device: address, name, kind, ...(parent && { parent: parent.address }) };
    this.info = [defineSeries(DEVICE_INFO, labels, this.subject)];
  }

  /** Returns a message if the link has changed in a way that is worth telling. */
  takeLink(link: LinkState): string | undefined {
    this.hasLinkValues = link.current !== undefined;
    if (!this.linkSeries && !link.current && !link.max && link.status !== 'silent') return undefined;
    const change = this.history.advance(link);
    this.linkSeries ??= LINK_ROWS.map(([field, title]) =>
      wants(this.options, field) ? this.define(field, title) : undefined,
    );
    this.linkSeries.forEach((series, row) => {
      if (series) this.values.set(series, LINK_ROWS[row][2](link, this.history.changes));
    });
    return change && `${this.subject}: ${change}`;
  }

  /** The files of each severity, then those of a root port. They rarely change, and are parsed only when they do. */
  takeAer(files: readonly FileResult[]): void {
    const before = this.aerFiles;
    this.aerFiles = files;
    SEVERITIES.forEach((severity, index) => {
      const [own, root] = [index, index + SEVERITIES.length];
      if (!isSame(before.at(own), files[own]) || !isSame(before.at(root), files[root])) {
        const counts = parseAerCounts(files.at(own) ?? 'ENOENT');
        this.takeSeverity(severity, this.aerSeries[index], counts, files.at(root));
        this.noteNewTypes(severity, counts, typeof before.at(own) === 'object');
      }
    });
  }

  /** Undefined if it has no series, or was removed while it was being read. */
  reading(folder: string, change: string | undefined): DeviceReading | undefined {
    const { device, title, info, values } = this;
    const answered = this.hasLinkValues || this.aerFiles.some((file) => typeof file !== 'string');
    if (values.size === 0 || (!answered && !existsSync(folder))) return undefined;
    const events = this.events.splice(0);
    if (change) events.push({ kind: 'link-change', message: change });
    return { device, title, info, values, events };
  }

  private takeSeverity(severity: Severity, known: Map<string, Series>, counts: AerCounts, root?: FileResult): void {
    for (const series of known.values()) this.values.set(series, undefined);
    const set = (field: Field, title: string, count: bigint | undefined, labels?: Labels): void => {
      if (count === undefined) return;
      const series = known.get(title) ?? this.define(field, title, { severity, ...labels });
      known.set(title, series);
      this.values.set(series, count);
    };
    const { messages, byType } = counts;
    set(AER_FIELDS.messages, `AER ${severity}`, messages);
    for (const [type, count] of byType) {
      const title = `AER ${severity}: ${type}`;
      if (count > 0n || this.options.allFields || SIGNAL_ERRORS.includes(type) || known.has(title)) {
        set(AER_FIELDS.errors, title, count, { type });
      }
    }
    const fromBelow = (root && textOf(root)) ?? '';
    if (/^\d+$/.test(fromBelow)) set(AER_FIELDS.rootPortMessages, `AER ${severity} from below`, BigInt(fromBelow));
  }

  /** A series that begins at 1 shows no rise, so the first error of a type is told, unless it is from before our time. */
  private noteNewTypes(severity: Severity, { byType }: AerCounts, tell: boolean): void {
    const fresh = [...byType.keys()].filter((type) => byType.get(type) && !this.seenTypes.has(severity + type));
    for (const type of fresh) this.seenTypes.add(severity + type);
    if (fresh.length === 0 || !tell) return;
    const message = `${this.subject}: first ${severity} AER error of type ${listed(fresh.map(describeType))}`;
    this.events.push({ kind: 'notice', message });
  }

  private define(field: Field, title: string, labels?: Labels): Series {
    const { device, subject } = this;
    return { ...defineSeries(field, { device, ...labels }, subject, title), link: { kind: 'pcie', device } };
  }
}
