import { textOf } from '../native/read-files.js';
import { endsOf, facesDown, type PciFunction } from './functions.js';
import { lesserLink, type LinkMode, parseLink, shortfall } from './link.js';
import { type Placeholder, placeholderOf } from './placeholders.js';
import { readEach } from './read-each.js';

export interface LinkState {
  /** `down` is a port with nothing trained on it. `silent` is a function that reads as all ones: it has left the bus. */
  readonly status: 'awake' | 'asleep' | 'down' | 'silent' | 'excluded';
  readonly current?: LinkMode;
  /** What this end can do. */
  readonly max?: LinkMode;
  /** The lesser of what its two ends can do. A placeholder has none. */
  readonly expected?: LinkMode;
  /** Set where the link is not a wire, so that `current` and `max` are only what its registers say. */
  readonly placeholder?: Placeholder;
}

/** The width field of a register that reads as all ones. */
const ALL_ONES = '63';

function stateOf(each: PciFunction, speed?: string, width?: string): Pick<LinkState, 'status' | 'current'> {
  const current = parseLink(speed, width);
  if (!current && width === ALL_ONES) return { status: 'silent' };
  // The speed of an empty slot is only where training would start.
  if (width === '0' && facesDown(each) && each.children.length === 0) return { status: 'down' };
  return { status: 'awake', current };
}

/** Reads links without waking anything: a link file resumes the function's bridge, and from D3cold the function too. */
export class LinkReader {
  /** Whether the last `read` had to ask what a function can do. */
  hasReadLimits = false;
  private readonly limits = new Map<PciFunction, LinkMode | undefined>();

  constructor(private readonly readFiles = readEach) {}

  /** Parents must come before their children. */
  async read(functions: readonly PciFunction[]): Promise<Map<PciFunction, LinkState>> {
    const awake = await this.awakeAmong(functions);
    const unseen = awake.filter((each) => !this.limits.has(each));
    this.hasReadLimits = unseen.length > 0;
    if (this.hasReadLimits) {
      const limits = await this.readFiles(unseen, ['max_link_speed', 'max_link_width']);
      unseen.forEach((each, index) => this.limits.set(each, parseLink(...limits[index].map(textOf))));
    }
    const files = await this.readFiles(awake, ['current_link_speed', 'current_link_width']);
    const states = new Map(awake.map((each, index) => [each, stateOf(each, ...files[index].map(textOf))]));
    return new Map(
      functions.map((each) => {
        const { status, current } = states.get(each) ?? { status: 'asleep' };
        // What it said of its limits while silent was noise.
        if (status === 'silent' && !this.limits.get(each)?.width) this.limits.delete(each);
        const max = this.limits.get(each);
        const placeholder = (current ?? max) && placeholderOf(each, (end) => this.limits.get(end));
        const expected = placeholder ? undefined : this.expectedOf(each, current);
        return [each, { status, current, max, expected, placeholder }];
      }),
    );
  }

  private async awakeAmong(functions: readonly PciFunction[]): Promise<PciFunction[]> {
    const statuses = await this.readFiles(functions, ['power/runtime_status']);
    const asleep = new Set<PciFunction | undefined>();
    functions.forEach((each, index) => {
      if (asleep.has(each.parent) || /^(suspend|resum)/.test(textOf(statuses[index][0]) ?? '')) asleep.add(each);
    });
    return functions.filter((each) => !asleep.has(each));
  }

  private expectedOf(each: PciFunction, current: LinkMode | undefined): LinkMode | undefined {
    const { upper, lower } = endsOf(each);
    const expected = upper && lower && lesserLink(this.limits.get(upper), this.limits.get(lower));
    // A link that beats one of its ends has a made-up end, as in a virtual machine.
    return shortfall(expected, current).length > 0 ? undefined : expected;
  }
}
