// What a plugin says of its counter groups in an nsys report, so that they can be read as tables again.
// Each note is the name of a payload schema that nothing uses. docs/nsight.md describes them for other programs.

import type { Field } from '../model/field.js';
import type { Direction, Link, Table } from '../model/table.js';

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

/** Undefined for the name of any other schema. */
export function decodeNote(name: string): GroupNote | ObservedNote | undefined {
  if (!name.startsWith(PREFIX)) return undefined;
  const note = JSON.parse(name.slice(PREFIX.length)) as GroupNote | ObservedNote;
  return 'observed' in note || Array.isArray(note.rows) ? note : undefined;
}
