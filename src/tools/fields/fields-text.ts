import { jsonText, printable } from '../../support/text.js';
import { alignColumns } from '../../terminal/columns.js';
import { aliasesText } from './catalog.js';
import type { SurveyedField } from './survey.js';

/** A table. Many fields are missing for one reason, so the reasons are numbered notes below it. */
export function fieldsText(fields: readonly SurveyedField[]): string {
  const reasons = [...new Set(fields.flatMap(({ reason }) => reason ?? []))];
  const rows = fields.map(({ field, reason, simulated }) => [
    field.name,
    field.kind === 'info' ? '-' : field.unit,
    field.kind,
    field.module ?? '-',
    reason === undefined ? (simulated ? 'simulated' : 'yes') : `no [${reasons.indexOf(reason) + 1}]`,
    aliasesText(field),
  ]);
  const table = alignColumns([['name', 'unit', 'kind', 'module', 'here', 'in other tools'], ...rows], 6);
  const notes = reasons.map((reason, index) => `[${index + 1}] ${printable(reason)}`);
  return [...table, ...(notes.length > 0 ? ['', ...notes] : [])].join('\n');
}

export function fieldsJson(fields: readonly SurveyedField[]): string {
  const plain = fields.map(({ field, sources, reason, simulated }) => {
    const { name, unit, kind, module = null, labels, help, hidden = false, aliases = {} } = field;
    const available = reason === undefined;
    return { name, unit, kind, module, labels, help, hidden, aliases, sources, available, simulated, reason };
  });
  return jsonText({ fields: plain }, 2);
}
