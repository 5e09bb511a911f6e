// What a plugin says of its counter groups in an nsys report, so that they can be read as tables again.
// Each note is the name of a payload schema that nothing uses. docs/nsight.md describes them for other programs.

import type { Field } from '../model/field.js';
import { type Direction, DIRECTIONS, type Link, type Table } from '../model/table.js';
import { Failure } from '../support/errors.js';
import {
  Damage,
  flag,
  listOf,
  number,
  numberIn,
  objectOf,
  oneOf,
  optional,
  type Shape,
  text,
} from '../support/shapes.js';

/** With the version of the notes. */
const PREFIX = 'lanescope.group.1 ';

export interface GroupNote extends Pick<Table, 'source' | 'device' | 'title' | 'simulated' | 'chip'> {
  /** The name of the group's own schema. */
  readonly group: string;
  readonly subject: string;
  readonly link?: Link;
  /** In the order of the group's fields. `scale` is units of the row per base unit. */
  readonly rows: readonly { readonly role?: Field['role']; readonly direction?: Direction; readonly scale: number }[];
}

/** For a switch that has no row of its observed share: that share over the whole run. */
export interface ObservedNote {
  readonly device: string;
  readonly observed: number;
}

export const encodeNote = (note: GroupNote | ObservedNote): string => PREFIX + JSON.stringify(note);

/** A name that only a later release knows is kept: nothing here looks for it. */
const known = <Name extends string>(): Shape<Name> => text as Shape<Name>;

/** A mean of ones can be rounded to a little more. */
const observedShape = objectOf({ device: text, observed: numberIn(0, 1.001) });
const groupShape = objectOf({
  ...{ group: text, source: text, device: text, title: text, simulated: flag, subject: text },
  chip: optional(objectOf({ index: number, model: text, livePorts: optional(number) })),
  link: optional(
    objectOf({
      ...{ kind: known<Link['kind']>(), device: text, port: optional(text), capacity: optional(number) },
      role: optional(oneOf(['upstream', 'downstream'] as const)),
      peer: optional(objectOf({ address: text, name: text, kind: optional(text) })),
    }),
  ),
  rows: listOf(
    objectOf({
      role: optional(known<NonNullable<Field['role']>>()),
      direction: optional(oneOf(DIRECTIONS)),
      scale: numberIn(1e-18, 1e18),
    }),
  ),
});

/** Undefined for the name of any other schema. Throws a Failure if it is ours, and damaged. */
export function decodeNote(name: string): GroupNote | ObservedNote | undefined {
  if (!name.startsWith(PREFIX)) return undefined;
  try {
    const note = Object(JSON.parse(name.slice(PREFIX.length))) as object;
    return 'rows' in note ? groupShape(note, 'note') : 'observed' in note ? observedShape(note, 'note') : undefined;
  } catch (error) {
    const fault = error instanceof Damage ? error.message : 'it is not JSON';
    throw new Failure(`The report's note on a group of counters is damaged: ${fault}. Profile again.`);
  }
}
