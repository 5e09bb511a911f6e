import type { Field } from '../../model/field.js';
import { HEALTH_FIELDS, HEALTH_SOURCE } from '../../model/health.js';
import { loadSource } from '../../session/sources.js';
import { SOURCE_NAMES } from '../../settings/table.js';

export interface CatalogEntry {
  readonly field: Field;
  /** More than one where several vendors' devices have it. */
  readonly sources: readonly string[];
}

/** Every field that Lanescope knows, each once: those of the sources in their order, then its own. */
export async function listFields(): Promise<CatalogEntry[]> {
  const entries = new Map<string, CatalogEntry>();
  const add = (source: string, fields: readonly Field[]): void => {
    for (const field of fields) {
      entries.set(field.name, { field, sources: [...(entries.get(field.name)?.sources ?? []), source] });
    }
  };
  for (const name of SOURCE_NAMES) add(name, (await loadSource(name)).fields);
  add(HEALTH_SOURCE, Object.values(HEALTH_FIELDS));
  return [...entries.values()];
}

/** Such as "dcgm: DEV_GPU_UTIL; pcp: gpuactive". */
export function aliasesText({ aliases = {} }: Field, quote = ''): string {
  return Object.entries(aliases)
    .map(([tool, names]) => `${tool}: ${names.map((name) => quote + name + quote).join(', ')}`)
    .join('; ');
}
