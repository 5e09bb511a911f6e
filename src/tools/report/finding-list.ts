// The answer, the findings and the events, as text with links.

import { counted } from '../../support/text.js';
import { type Answer, type Detail, detailOf, type Finding } from './findings.js';
import { firstFew, html, type Markup } from './markup.js';
import type { Ports } from './ports.js';
import type { Survey } from './survey.js';
import type { ViewLinks } from './view-links.js';

const MAX_DETAILS_SHOWN = 3;
const MAX_EVENTS_SHOWN = 20;
const NARROW = 'Narrow the report with --from and --to.';

const list = (items: readonly Markup[]): Markup =>
  html`<ul class="moments">
    ${items}
  </ul>`;

function detailItem(detail: Detail, links: ViewLinks): Markup {
  const time = detail.time !== undefined && html`<time>${links.seconds(detail.time).toFixed(2)} s</time>`;
  return html`<li>
    <a href="${links.to(detail)}">${time} <span>${detail.text}</span></a>
  </li>`;
}

export function answerCard(answer: Answer, links: ViewLinks): Markup {
  const { text, port, more, isSaturated } = answer;
  return html`<section id="answer" class="card ${isSaturated && 'warning'}" aria-label="The answer">
    <h2>${port ? html`<a href="${links.to(answer)}">${text}</a>` : text}</h2>
    ${more.length > 0 && html`<p class="note">${more.join(' ')}</p>`}
  </section>`;
}

export function findingCards(findings: readonly Finding[], links: ViewLinks): Markup[] {
  return findings.map(({ topic, headline, isWarning, details, unlisted = 0, note }) => {
    const items = details.map((detail) => detailItem(detail, links));
    return html`<article class="${isWarning ? 'warning' : 'calm'}">
      <div>
        <h3>${topic}</h3>
        <p>${headline}</p>
      </div>
      <div>
        ${firstFew(items, MAX_DETAILS_SHOWN, list)}
        ${unlisted > 0 && html`<div class="note">${counted(unlisted, 'other is', 'others are')} only counted. ${NARROW}</div>`}
        ${note && html`<div class="note">${note}</div>`}
      </div>
    </article>`;
  });
}

export function eventList({ events, eventCounts }: Survey, ports: Ports, links: ViewLinks): Markup {
  if (events.length === 0) return html`<p class="note">There were none.</p>`;
  const omitted = [...eventCounts.values()].reduce((sum, count) => sum + count, 0) - events.length;
  const items = events.toSorted((a, b) => a.time - b.time).map((event) => detailItem(detailOf(event, ports), links));
  return html`${firstFew(items, MAX_EVENTS_SHOWN, list)}
  ${omitted > 0 && html`<p class="note">${counted(omitted, 'later event is', 'later events are')} only counted. ${NARROW}</p>`}`;
}
