import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { HEALTH_FIELDS } from '../../dist/src/model/health.js';
import { loadSource } from '../../dist/src/session/sources.js';
import { SOURCE_NAMES } from '../../dist/src/settings/table.js';
import { ROOT } from './files.js';

export const DEPLOY = join(ROOT, 'deploy');

/** The YAML and JSON documents in deploy/ that have this top-level key, so that a new file is tested by itself. */
export function deployed(key) {
  return readdirSync(DEPLOY)
    .filter((name) => /\.(ya?ml|json)$/.test(name))
    .flatMap((name) =>
      parseAllDocuments(readFileSync(join(DEPLOY, name), 'utf8')).map((document) => {
        if (document.errors.length > 0) throw document.errors[0];
        return { name, path: join(DEPLOY, name), content: document.toJS() };
      }),
    )
    .filter(({ content }) => key in content);
}

export const deployedRules = () =>
  deployed('groups').flatMap(({ content }) => content.groups.flatMap(({ rules }) => rules));

/** A dashboard's queries, with every variable set to "All". */
export function queriesOf({ panels = [], targets = [], templating }, window = '1m', range = window) {
  const variables = (templating?.list ?? []).filter(({ type }) => type === 'query');
  return [
    ...variables.map(({ query }) =>
      (query.query ?? query).replace(/^label_values\((.*), *(\w+)\)$/, 'count by ($2) ($1)'),
    ),
    ...targets.map(({ expr }) => expr),
    ...panels.flatMap((panel) => queriesOf(panel, window, range)),
  ].map((query) =>
    query
      .replace(/\$__(rate_)?interval\b/g, window)
      .replaceAll('$__range', range)
      .replace(/\$\{\w+\}|\$[a-z]\w*/gi, '.*'),
  );
}

/** Every field that Lanescope declares, once. */
export async function allFields() {
  const sources = await Promise.all(SOURCE_NAMES.map(loadSource));
  const fields = [...sources.flatMap((source) => source.fields), ...Object.values(HEALTH_FIELDS)];
  return [...new Map(fields.map((field) => [field.name, field])).values()];
}
