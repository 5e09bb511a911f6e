import { execFileSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from './files.js';

/** Every NVTX mark and range of a report, in order. Times are nanoseconds, and 64-bit integers are text. */
export function eventsOf(report) {
  return report.query(`
    WITH named AS MATERIALIZED (SELECT * FROM NVTX_EVENTS WHERE eventType IN (33, 39, 75))
    SELECT coalesce(e.text, value) AS name, e.start, e.end, e.color,
      e.globalTid % 0x1000000 AS thread, e.globalTid / 0x1000000 % 0x1000000 AS process,
      CASE e.eventType WHEN 34 THEN 'mark' WHEN 59 THEN 'pushed' ELSE 'started' END AS kind,
      CAST(e.int64Value AS TEXT) AS int64, CAST(e.uint64Value AS TEXT) AS uint64, e.doubleValue AS double,
      e.textId IS NOT NULL AS isRegistered, e.category AS categoryId,
      (SELECT text FROM named WHERE eventType = 75 AND domainId = e.domainId) AS domain,
      (SELECT text FROM named WHERE eventType = 33 AND domainId = e.domainId AND category = e.category) AS category,
      (SELECT text FROM named WHERE eventType = 39 AND globalTid = e.globalTid) AS threadName
    FROM NVTX_EVENTS e LEFT JOIN StringIds ON id = e.textId WHERE e.eventType IN (34, 59, 60) ORDER BY e.start
  `);
}

/** The names of events that are in order, each indented by two spaces for every range that it is inside. */
export function outline(events) {
  const open = [];
  return events.map(({ name, start, end }) => {
    while (open.at(-1) <= start) open.pop();
    const line = '  '.repeat(open.length) + name;
    if (end !== null) open.push(end);
    return line;
  });
}

/** A copy of the built package in `folder`, without the built files that match `without`. */
export function copyPackage(folder, without = /^$/) {
  const filter = (path) => !/obj\.target|\.deps/.test(path) && !without.test(basename(path));
  for (const part of ['package.json', 'bin', 'dist', 'native/functions', 'build/Release']) {
    cpSync(join(ROOT, part), join(folder, part), { recursive: true, filter });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return folder;
}

/** What a build without NVTX headers lacks. */
export const NVTX_PARTS = /^(timeline\.node|annotations\.node|liblanescope-functions\.so)$/;

export const nvtxHeaders = () =>
  execFileSync(process.execPath, [join(ROOT, 'scripts/nvtx-headers.js')], { encoding: 'utf8' }).trim();
