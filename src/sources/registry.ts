import type { Source } from '../session/source.js';

/** Each is imported only when it is selected. */
const SOURCES = {
  h3p: () => import('./h3p/index.js'),
  net: () => import('./net.js'),
  infiniband: () => import('./infiniband.js'),
  block: () => import('./block.js'),
  nvidia: () => import('./nvidia/index.js'),
  amd: () => import('./amd/index.js'),
  pcie: () => import('./pcie/index.js'),
} satisfies Record<string, () => Promise<unknown>>;

export type SourceName = keyof typeof SOURCES;
export const SOURCE_NAMES = Object.keys(SOURCES) as SourceName[];

export async function loadSource(name: SourceName): Promise<Source> {
  return (await SOURCES[name]()).default;
}
