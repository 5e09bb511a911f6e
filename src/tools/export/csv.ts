import type { Excerpt } from '../../recording/excerpt.js';
import { printable } from '../../support/text.js';
import { MICROSECOND, SECOND } from '../../support/time.js';
import { CHUNK_LENGTH, perSeries, samplesOf, TEXT_COLUMNS, textCells } from './rows.js';

/** A spreadsheet runs a cell that starts like a formula, quoted or not. Some split cells at semicolons. */
function csvCell(text: string): string {
  const inert = printable(text).replace(/(^|;)(?=[\s"]*[=+\-@])/g, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** ISO 8601 with microseconds. */
function formatTime(wallTime: number): string {
  const microseconds = Math.round(wallTime / MICROSECOND);
  const milliseconds = Math.floor(microseconds / 1000);
  const rest = String(microseconds - milliseconds * 1000).padStart(3, '0');
  return `${new Date(milliseconds).toISOString().slice(0, -1)}${rest}Z`;
}

export default async function* csv(excerpt: Excerpt): AsyncGenerator<string> {
  const cellsOf = perSeries(
    (table, series) => `${textCells(table, series).map(csvCell).join()},${String(table.simulated)},`,
  );
  const seconds = (time: number): string => ((time - excerpt.recording.start) / SECOND).toFixed(9);
  let text = `time,start,end,${TEXT_COLUMNS.join()},simulated,value\n`;
  for await (const batch of samplesOf(excerpt)) {
    for (const samples of batch.samples) {
      const { table, start, end } = samples;
      const cells = cellsOf(table);
      for (let window = 0; window < samples.count; window++) {
        const when = `${formatTime(end[window] + batch.wallClockOffset)},${seconds(start[window])},${seconds(end[window])},`;
        for (let index = 0; index < cells.length; index++) {
          const value = samples.value(window, index);
          if (value === undefined) continue;
          const exact = value > Number.MAX_SAFE_INTEGER ? samples.total(window, index) : value;
          text += `${when}${cells[index]}${String(exact)}\n`;
        }
        if (text.length < CHUNK_LENGTH) continue;
        yield text;
        text = '';
      }
    }
  }
  yield text;
}
