import { basename } from 'node:path';
import { type FileResult, readFiles, textOf } from '../../native/read-files.js';
import { listed } from '../../support/text.js';
import { now, SECOND } from '../../support/time.js';
import { grouped } from './grouped.js';

/** Some files of one port, interface or disk. */
export interface Question {
  /** For people, and unique. */
  readonly name: string;
  readonly paths: readonly string[];
  /** When this changes, as when a link comes up, what the device has refused is asked again. */
  readonly condition?: string | number | undefined;
}

interface Answers {
  readonly condition: Question['condition'];
  readonly answered: Set<string>;
  /** The reason, by path. */
  readonly refused: Map<string, string>;
  readonly retries: number[];
}

/** Errors that say nothing of what a driver supports. */
const PASSING = new Set(['ENOENT', 'ENODEV', 'EMFILE', 'ENFILE', 'ENOMEM', 'EINTR', 'EAGAIN', 'EBUSY', 'ETIMEDOUT']);
/** A driver that is still starting refuses too, so one file of a device is tried again after these times. */
const RETRY_DELAYS = [15 * SECOND, 300 * SECOND];

function refusalOf(result: FileResult): string | undefined {
  if (typeof result === 'string') return PASSING.has(result) ? undefined : result;
  // Older kernels answer "N/A (no PMA)" for a port without a performance agent.
  return textOf(result)?.startsWith('N/A') ? 'N/A' : undefined;
}

/** Reads files, but stops asking for those that have never answered: each refusal can be a line in the kernel log. */
export class Refusals {
  private devices = new Map<string, Answers>();
  private readonly told = new Set<string>();

  /** The text of each file that answered, by path. Devices that are not asked about are forgotten. */
  async read(questions: readonly Question[], { onlyNew = false } = {}): Promise<Map<string, string>> {
    this.devices = new Map(questions.map((question) => [question.name, this.answersTo(question)]));
    const asked = questions.flatMap(({ name, paths }) => {
      const answers = this.devices.get(name);
      if (!answers) return [];
      const { answered, refused, retries } = answers;
      const scout = refused.size > 0 && now() >= retries[0] && retries.shift() && [...refused.keys()][0];
      const isAsked = (path: string): boolean =>
        refused.has(path) ? path === scout : !(onlyNew && answered.has(path));
      return [...new Set(paths)].filter(isAsked).map((path) => ({ path, answers }));
    });
    const results = asked.length > 0 ? await readFiles(asked.map(({ path }) => path)) : [];
    const texts = new Map<string, string>();
    asked.forEach(({ path, answers: { answered, refused } }, index) => {
      const [refusal, text] = [refusalOf(results[index]), textOf(results[index])];
      if (refusal !== undefined) {
        if (!answered.has(path)) refused.set(path, refusal);
      } else if (text !== undefined) {
        if (refused.has(path)) refused.clear();
        answered.add(path);
        texts.set(path, text);
      }
    });
    return texts;
  }

  isRefused(name: string, path: string): boolean {
    return this.devices.get(name)?.refused.has(path) ?? false;
  }

  /** Whether any of the device's files has ever answered. */
  hasAnswered(name: string): boolean {
    return Boolean(this.devices.get(name)?.answered.size);
  }

  /** A message for each set of refused files that has not been told, with all the devices that refuse it. */
  news(): string[] {
    const fresh = [...this.devices].filter(([name, { refused }]) => refused.size > 0 && !this.told.has(name));
    for (const name of this.told) if (!this.devices.has(name)) this.told.delete(name);
    for (const [name] of fresh) this.told.add(name);
    const groups = grouped(fresh, ([, { refused }]) => {
      const files = [...refused.keys()].map((path) => basename(path));
      return `${listed(files, 3)} (${listed(new Set(refused.values()))})`;
    });
    return [...groups].map(
      ([files, devices]) => `Unsupported on ${listed(devices.map(([name]) => name))}, and left alone: ${files}`,
    );
  }

  private answersTo({ name, condition }: Question): Answers {
    const known = this.devices.get(name);
    if (known && known.condition === condition) return known;
    const retries = RETRY_DELAYS.map((delay) => now() + delay);
    return { condition, answered: known?.answered ?? new Set(), refused: new Map(), retries };
  }
}
