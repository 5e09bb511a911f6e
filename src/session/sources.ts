import type { Source } from '../sampling/source.js';
import type { SourceName } from '../settings/table.js';

/** Each is imported only when it is selected. */
const SOURCES = {
  h3p: () => import('../sources/h3p/index.js'),
  net: () => import('../sources/net.js'),
  infiniband: () => import('../sources/infiniband/index.js'),
  block: () => import('../sources/block.js'),
  nvidia: () => import('../sources/nvidia/index.js'),
  amd: () => import('../sources/amd/index.js'),
  pcie: () => import('../sources/pcie/index.js'),
} satisfies Record<SourceName, unknown>;

export async function loadSource(name: SourceName): Promise<Source> {
  return (await SOURCES[name]()).default;
}
