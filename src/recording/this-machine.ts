import { hostname } from 'node:os';
import type { Options } from '../options/options.js';
import { messageOf } from '../support/errors.js';
import type { TopologyNode } from '../topology/topology.js';
import type { Machine } from './machine.js';

function flatten(nodes: readonly TopologyNode[], depth: number): Machine['functions'] {
  return nodes.flatMap((node) => [
    {
      depth,
      address: node.address,
      kind: node.kind,
      name: node.name,
      kernel_names: node.kernelNames?.slice(),
      numa_node: node.numaNode,
      switch_index: node.switchIndex,
      port: node.port,
      link: node.link,
      max_link: node.maxLink,
      expected_link: node.expectedLink,
      simulated: node.simulated,
    },
    ...flatten(node.children, depth + 1),
  ]);
}

/** Never rejects: samples are worth recording without a topology too. */
export async function describeMachine(options: Options, log: (message: string) => void): Promise<Machine> {
  const host = hostname();
  try {
    const { readTopology } = await import('../topology/topology.js');
    return { host, functions: flatten((await readTopology(options)).roots, 0) };
  } catch (error) {
    log(`The recording will have no topology: ${messageOf(error)}`);
    return { host, functions: [] };
  }
}
