// What happened in a segment, in a small file beside it, so that neither listing nor keeping has to open the segment.

import { join } from 'node:path';
import type { FabricEvent } from '../../model/batch.js';
import { count, flag, identifier, listOf, mapOf, objectOf, text, time } from '../../support/shapes.js';
import { readSmallFile } from '../../support/small-file.js';
import { incidentsName } from './layout.js';

const KINDS: readonly FabricEvent['kind'][] = ['link-change', 'error-burst', 'xid', 'lost'];

const incidentShape = objectOf({
  ...{ kind: text, source: text, device: text, labels: mapOf(identifier, text) },
  /** That of the first event. */
  message: text,
  /** On the wall clock. */
  first: time,
  last: time,
  count,
  /** Whether the like had not happened for a while, in this segment or an earlier one. */
  onset: flag,
});

/** The events of one kind and subject within a segment. */
export type Incident = ReturnType<typeof incidentShape>;

export const isIncident = ({ kind, severity }: FabricEvent): boolean => KINDS.includes(kind) || severity === 'error';

/** The same for what keeps happening to one port or device. */
export function subjectOf({
  kind,
  source,
  device,
  labels,
}: Pick<Incident, 'kind' | 'source' | 'device' | 'labels'>): string {
  return JSON.stringify([kind, source, device, labels.port, labels.code]);
}

export const encodeIncidents = (incidents: readonly Incident[]): Buffer =>
  Buffer.from(`${JSON.stringify(incidents)}\n`);

/** Undefined if the file is gone or damaged. The events themselves are in the segment. */
export function readIncidents(folder: string, segment: number): Incident[] | undefined {
  try {
    const incidents = listOf(incidentShape)(
      JSON.parse(readSmallFile(join(folder, incidentsName(segment)))),
      'incidents',
    );
    return incidents.every(({ first, last }) => first <= last) ? incidents : undefined;
  } catch {
    return undefined;
  }
}
