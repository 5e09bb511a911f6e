import { hex } from '../../pci/pci-address.js';
import { SCENARIO_NAMES, type ScenarioName } from '../../settings/table.js';
import { parseDuration } from '../../settings/values.js';
import { PACKET_KINDS, SCENARIOS, type SimulatedChip, type SimulatedPort } from './scenarios.js';

type Statement = readonly (string | number)[];

function portStatements(port: SimulatedPort, bus: number): Statement[] {
  const { id, link, attached = [0, 0], receive = [], transmit = [], errors = [], retrained } = port;
  return [
    ['port', id, ...link, bus, ...attached],
    ...[receive, transmit].flatMap((flows, direction) =>
      flows.flatMap(([rate, pulse, packets]) => [
        ['traffic', direction, rate, ...pulse],
        ...(packets ? [['packets', direction, PACKET_KINDS.indexOf(packets[0]), packets[1]]] : []),
      ]),
    ),
    ...errors.flatMap((flows, type) => flows.map(([rate, pulse]) => ['errors', type, rate, ...pulse])),
    ...(retrained ? [['link', ...retrained.flat()]] : []),
  ];
}

/** The scenario in the language of native/simulator/chip.h. */
export function simulatorScript(scenario: ScenarioName): string {
  const sweep = parseDuration('LANESCOPE_SIMULATOR_SWEEP', process.env.LANESCOPE_SIMULATOR_SWEEP ?? '0.3', 'ms');
  const chips: readonly SimulatedChip[] = SCENARIOS[scenario]();
  const statements = chips.flatMap(({ ports, lost, hung }, index) => {
    // Each chip has a PCI domain to itself, from 5100 up, so that none of its addresses names a real device.
    const bus = (0x5100 + index) * 256 + 1;
    const serial = hex(0x51000000 + SCENARIO_NAMES.indexOf(scenario) * 256 + index, 16);
    return [
      ['chip', 'PEX90144', bus, serial, 55.5 + index],
      ...(lost ? [['lost', ...lost]] : []),
      ...(hung ? [['hung', ...hung]] : []),
      ...ports.flatMap((port, position) => portStatements(port, position + 2)),
    ];
  });
  return [['sweep', sweep], ...statements].map((words) => words.join(' ')).join('\n');
}
