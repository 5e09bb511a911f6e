// The parts of the page that need no script.

import { type Summary } from '../../analysis/analysis.js';
import { bytesOf, type Figures } from '../../analysis/tally.js';
import { formatLink, shortfall } from '../../pci/link.js';
import type { Machine } from '../../recording/machine.js';
import { withPrefix } from '../../support/text.js';
import { SECOND } from '../../support/time.js';
import { cellsOf, headingOf } from '../../terminal/summary-text.js';
import type { Detail, Finding } from './findings.js';
import { html, type Markup } from './markup.js';
import type { Survey } from './survey.js';

const MAX_INDENT = 20;

/** `zero` is where the page's time axis has its 0. */
function detailItem({ text, time }: Detail, zero: number): Markup {
  const seconds = ((time ?? NaN) - zero) / SECOND;
  const jump = html`<button class="moment" data-time="${seconds}" title="Zoom to it">${seconds.toFixed(2)} s</button>`;
  return html`<li>${time !== undefined && jump} ${text}</li>`;
}

export function findingCards(findings: readonly Finding[], zero: number): Markup[] {
  return findings.map(
    ({ topic, headline, isWarning, details }) =>
      html`<article class="${isWarning ? 'warning' : 'calm'}">
        <div>
          <h3>${topic}</h3>
          <p>${headline}</p>
        </div>
        <ul>
          ${details.map((detail) => detailItem(detail, zero))}
        </ul>
      </article>`,
  );
}

export function eventList({ events, eventCounts }: Survey, zero: number): Markup {
  const omitted = [...eventCounts.values()].reduce((sum, count) => sum + count, 0) - events.length;
  if (events.length === 0) return html`<p class="note">There were none.</p>`;
  const inOrder = events.toSorted((a, b) => a.time - b.time);
  return html`<ul class="events">
    ${inOrder.map(({ message, time }) => detailItem({ text: message, time }, zero))}
    ${omitted > 0 && html`<li class="note">${omitted} later events are left out. Narrow the report with --from and --to.</li>`}
  </ul>`;
}

function portRow(port: Figures): Markup {
  const moved = port.receive?.measuredSeconds || port.transmit?.measuredSeconds ? withPrefix(bytesOf(port), 'B') : '-';
  return html`<tr>
    ${[...cellsOf(port), moved].map((cell) => html`<td>${cell}</td>`)}
  </tr>`;
}

export function portTable({ subjects }: Summary): Markup {
  const ports = subjects.filter(({ receive, transmit, newErrors }) => receive ?? transmit ?? newErrors);
  if (ports.length === 0) return html`<p class="note">No traffic was measured.</p>`;
  const header = ['', 'Receive', 'Peak', 'Transmit', 'Peak', 'Peak use', 'New errors', 'Moved'];
  const group = (title: string): Markup => {
    const rows = ports.filter((port) => port.title === title);
    return html`<tr>
        <th colspan="${header.length}">${headingOf(rows[0])}</th>
      </tr>
      ${rows.map(portRow)}`;
  };
  return html`<table>
    <thead>
      <tr>
        ${header.map((name) => html`<th>${name}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${[...new Set(ports.map(({ title }) => title))].map(group)}
    </tbody>
  </table>`;
}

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

export function topologyTree(machine: Machine | undefined): Markup {
  if (!machine?.functions.length) return html`<p class="note">The recording holds no PCIe devices.</p>`;
  return html`<p class="note">As it was when the recording began.</p>
    <ul class="tree">
      ${machine.functions.map(functionItem)}
    </ul>`;
}
