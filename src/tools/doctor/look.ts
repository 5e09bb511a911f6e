import { existsSync } from 'node:fs';
import type { Table } from '../../model/table.js';
import type { Finding } from '../../session/checks/finding.js';
import { hungCheck, isUndecided, MAX_SILENCE } from '../../session/checks/loss-checks.js';
import type { Readings } from '../../session/checks/readings.js';
import { LiveSession } from '../../session/session.js';
import type { Options } from '../../settings/options.js';
import { STATE_FIELDS } from '../../sources/infiniband/fields.js';
import { findPorts } from '../../sources/infiniband/ports.js';
import { now, SECOND } from '../../support/time.js';

/** A counter is watched for at least this long, to tell errors that rise from old ones. */
const MIN_LOOK = 1.5 * SECOND;

/**
 * Samples until every device has been watched for long enough or is known not to answer, or else until `deadline`.
 * A table that is read less often than that needs only one sample.
 */
export async function look(options: Options, readings: Readings, deadline: number): Promise<Finding[]> {
  const session = await LiveSession.open(options);
  let hasStarted = false as boolean;
  void session.ready.then(() => (hasStarted = true));
  const began = now();
  const spans = new Map<Table, { first: number; last: number }>();
  const isWatched = (table: Table): boolean => {
    const span = spans.get(table);
    if (table.series.length === 0 || readings.losses.some(({ event }) => event.device === table.device)) return true;
    return span !== undefined && (span.last - span.first >= MIN_LOOK || table.interval > MIN_LOOK);
  };
  // A port has no table for its state before that has been read, so no event tells if the first read hangs.
  const hasPorts =
    options.sources?.includes('infiniband') && findPorts(options).some(({ folder }) => existsSync(`${folder}/state`));
  const lacksStates = (): boolean => hasPorts === true && readings.of(STATE_FIELDS.state).length === 0;
  for await (const batch of session) {
    readings.add(batch);
    for (const { table, end, count } of batch.samples)
      spans.set(table, { first: spans.get(table)?.first ?? end[0], last: end[count - 1] });
    const isEnough =
      batch.time - began >= (lacksStates() ? MAX_SILENCE : MIN_LOOK) &&
      readings.tables.every(isWatched) &&
      !isUndecided(readings);
    if ((hasStarted && isEnough) || batch.time >= deadline) break;
  }
  return lacksStates() ? [hungCheck('Reading the states of the RDMA ports', MAX_SILENCE)] : [];
}
