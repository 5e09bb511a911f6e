import { basename } from 'node:path';
import { type FileResult, readFiles, textOf } from '../../native/read-files.js';
import type { SourceOutput } from '../../sampling/source-output.js';
import { grouped } from '../../support/collections.js';
import { listed } from '../../support/text.js';
import { now, SECOND } from '../../support/time.js';

/** Some files of one port, interface, disk or function. */
export interface Question {
  /** For people, and unique. */
  readonly name: string;
  readonly paths: readonly string[];
  /** When this changes, as when a link comes up, what the device has refused is asked again. */
  readonly condition?: string | number | undefined;
}

/** Errors that say nothing of what a driver supports. */
const PASSING = new Set([
  'ENOENT',
  'EISDIR',
  'ENODEV',
  'EMFILE',
  'ENFILE',
  'ENOMEM',
  'EINTR',
  'EAGAIN',
  'EBUSY',
  'ETIMEDOUT',
]);
/** A driver that is still starting refuses too, so one file of a device is tried again after these times. */
const SCOUT_DELAYS = [15 * SECOND, 300 * SECOND];
/** For a file that has answered before: the wait after each refusal in a row. */
const RETRY_DELAYS = [0, 0, 2, 4, 8, 20].map((seconds) => seconds * SECOND);

function refusalOf(result: FileResult): string | undefined {
  if (typeof result === 'string') return PASSING.has(result) ? undefined : result;
  // Older kernels answer "N/A (no PMA)" for a port without a performance agent.
  return result[0] === 0x4e && result.toString().startsWith('N/A') ? 'N/A' : undefined;
}

/** What one device has answered so far, by path. */
class Answers {
  readonly answered = new Set<string>();
  /** The reasons of files that have never answered. */
  readonly refused = new Map<string, string>();
  isTold = false;
  private readonly failing = new Map<string, { reason: string; count: number; askAt: number }>();
  private scoutTimes: number[] | undefined;

  constructor(private condition: Question['condition']) {}

  setCondition(condition: Question['condition']): void {
    if (condition === this.condition) return;
    this.condition = condition;
    this.refused.clear();
  }

  /** Whether a file that is left alone now will be asked again. */
  get willRetry(): boolean {
    return this.failing.size > 0 || (this.refused.size > 0 && Boolean(this.scoutTimes?.length));
  }

  /** Why a file is not to be asked now, if so. */
  reasonToSkip(path: string, time: number): string | undefined {
    if (this.refused.size + this.failing.size === 0) return undefined;
    const [refusal, failure] = [this.refused.get(path), this.failing.get(path)];
    if (refusal === undefined) return failure && time < failure.askAt ? failure.reason : undefined;
    if (time < (this.scoutTimes?.at(0) ?? Infinity)) return refusal;
    this.scoutTimes?.shift();
    return undefined;
  }

  note(path: string, result: FileResult, time: number): void {
    const reason = refusalOf(result);
    if (reason === undefined) {
      if (typeof result === 'string') return;
      if (this.refused.has(path)) this.refused.clear();
      this.failing.delete(path);
      this.answered.add(path);
    } else if (this.answered.has(path)) {
      const count = Math.min((this.failing.get(path)?.count ?? 0) + 1, RETRY_DELAYS.length);
      this.failing.set(path, { reason, count, askAt: time + RETRY_DELAYS[count - 1] });
    } else {
      this.refused.set(path, reason);
      this.scoutTimes ??= SCOUT_DELAYS.map((delay) => time + delay);
    }
  }
}

/**
 * Reads files with care, because each refusal can be a line in the kernel log.
 * One that has never answered is unsupported, and is left alone. One that stops answering is asked ever less often.
 */
export class Refusals {
  private readonly devices = new Map<string, Answers>();

  constructor(private readonly readAll = readFiles) {}

  /** Whether the same questions may lead to other reads than the last time. */
  isUnsettled(): boolean {
    return [...this.devices.values()].some(({ willRetry }) => willRetry);
  }

  /** A result for each path of each question. A file that is left alone gives its last refusal. */
  async read(questions: readonly Question[]): Promise<FileResult[][]> {
    const time = now();
    const asked: string[] = [];
    const plans = questions.map(({ name, paths, condition }) => {
      const answers = this.devices.get(name) ?? new Answers(condition);
      this.devices.set(name, answers);
      answers.setCondition(condition);
      return { answers, paths, places: paths.map((path) => answers.reasonToSkip(path, time) ?? asked.push(path) - 1) };
    });
    const results = asked.length > 0 ? await this.readAll(asked) : [];
    return plans.map(({ answers, paths, places }) =>
      places.map((place, index) => {
        if (typeof place === 'string') return place;
        answers.note(paths[index], results[place], time);
        return results[place];
      }),
    );
  }

  /** As `read`, for questions that cover all devices: the others are forgotten. */
  async readTexts(questions: readonly Question[]): Promise<(string | undefined)[][]> {
    this.keepOnly(questions.map(({ name }) => name));
    return (await this.read(questions)).map((results) => results.map(textOf));
  }

  keepOnly(names: readonly string[]): void {
    const kept = new Set(names);
    for (const name of this.devices.keys()) if (!kept.has(name)) this.devices.delete(name);
  }

  isRefused(name: string, path: string): boolean {
    return this.devices.get(name)?.refused.has(path) ?? false;
  }

  hasAnswered(name: string, path: string): boolean {
    return this.devices.get(name)?.answered.has(path) ?? false;
  }

  /** Reports each device's unsupported files once, with the other devices that refuse the same. */
  tell(output: SourceOutput): void {
    const fresh = [...this.devices].filter(([, { refused, isTold }]) => refused.size > 0 && !isTold);
    for (const [, answers] of fresh) answers.isTold = true;
    const groups = grouped(fresh, ([, { refused }]) => {
      const files = [...refused.keys()].map((path) => basename(path));
      return `${listed(files, 3)} (${listed(new Set(refused.values()))})`;
    });
    for (const [files, devices] of groups) {
      const message = `Unsupported on ${listed(devices.map(([name]) => name))}, and left alone: ${files}`;
      output.report('notice', message, now(), undefined, { severity: 'info' });
    }
  }
}
