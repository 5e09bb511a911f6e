import { counted, printable } from '../../support/text.js';
import { fitColumns, wrapped } from '../../terminal/columns.js';
import type { Verdict } from './check.js';
import type { Result } from './result.js';

const MARKS: Record<Verdict, string> = { agrees: 'agrees', differs: 'DIFFERS', unknown: 'unknown' };

export const countOf = ({ switches }: Result, verdict: Verdict): number =>
  switches.flatMap(({ checks }) => checks).filter((check) => check.verdict === verdict).length;

/** Each check with what it saw, then the counts. */
export function resultText(result: Result): string {
  const rows = result.switches.flatMap(({ title, checks }) => [
    [title],
    ...checks.map(({ check, verdict, seen }) => [`  ${MARKS[verdict]}`, check, seen]),
    [''],
  ]);
  const [agree, differ, unknown] = (['agrees', 'differs', 'unknown'] as const).map((each) => countOf(result, each));
  const closing = [
    `${counted(agree, 'check agrees', 'checks agree')}, ${counted(differ, 'differs', 'differ')}, and ${unknown} could not be told.`,
    ...(result.simulated ? ['These switches are simulated, so this says nothing of hardware.'] : []),
  ];
  return wrapped([...fitColumns(rows, 3), ...closing.map(printable)]);
}
