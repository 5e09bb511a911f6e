import { formatLink, shortfall } from '../../pci/link.js';
import type { Machine } from '../../recording/machine.js';
import { firstFew, html, type Markup } from './markup.js';

const MAX_INDENT = 20;
const MAX_FUNCTIONS_SHOWN = 40;

function functionItem(each: Machine['functions'][number]): Markup {
  const { depth, address, kind, name, link, expected_link: expected, port, switch_index: index } = each;
  const role = [index !== undefined && `Switch ${index}`, port !== undefined && `Port ${port}`]
    .filter(Boolean)
    .join(', ');
  const remarks = [
    kind,
    ...(each.kernel_names ?? []),
    each.numa_node !== undefined && depth === 0 && `NUMA ${each.numa_node}`,
    each.simulated && 'simulated',
  ];
  return html`<li style="--depth: ${Math.min(depth, MAX_INDENT)}">
    ${role && html`<b>${role}</b>`} <code>${address}</code> ${name}
    ${link && html`<span class="link">${formatLink(link)}</span>`}
    ${shortfall(link, expected).length > 0 && html`<strong>can do ${formatLink(expected)}</strong>`}
    <span class="note">${remarks.filter(Boolean).join(', ')}</span>
  </li>`;
}

export function topologyList(machine: Machine | undefined): Markup {
  if (!machine?.functions.length) return html`<p class="note">The recording holds no PCIe devices.</p>`;
  return html`<p class="note">As it was when the recording began.</p>
    ${firstFew(
      machine.functions.map(functionItem),
      MAX_FUNCTIONS_SHOWN,
      (items) =>
        html`<ul class="tree">
          ${items}
        </ul>`,
    )}`;
}
