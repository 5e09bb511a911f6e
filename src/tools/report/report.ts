import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Excerpt } from '../../recording/excerpt.js';
import { formatDuration, MILLISECOND, SECOND } from '../../support/time.js';
import { pageScript, uplotFile } from './assets.js';
import { Buckets } from './buckets.js';
import { findingsOf } from './findings.js';
import { type Layout, layOut } from './layout.js';
import { html, Markup } from './markup.js';
import type { PageData } from './page/data.js';
import { eventList, findingCards, portTable, topologyTree } from './sections.js';
import { STYLE } from './style.js';
import { Survey } from './survey.js';

function pageData(excerpt: Excerpt, survey: Survey, { heatRows, sections, lines }: Layout, buckets: Buckets): PageData {
  const { start: zero, wallClockOffset } = excerpt.recording;
  const seconds = (time: number): number => (time - zero) / SECOND;
  return {
    began: (zero + wallClockOffset) / MILLISECOND,
    start: seconds(excerpt.start),
    bucketWidth: buckets.width / SECOND,
    bucketCount: buckets.count,
    lineCount: lines.length,
    heatRows,
    sections,
    events: survey.events.map(({ time, message }) => ({ time: seconds(time), message })),
    values: gzipSync(buckets.pack()).toString('base64'),
  };
}

function timelines({ heatRows, quieterRows, omittedCharts }: Layout, bucketWidth: number): Markup {
  return html`<div id="timelines">
    <nav>
      <label
        >Show the
        <select id="statistic">
          <option>peak</option>
          <option>mean</option>
          <option>lowest</option>
        </select>
        of each ${formatDuration(bucketWidth)}</label
      >
      <button id="reset" disabled>Reset zoom</button>
      <span class="note">Drag to zoom. Dashed lines are events.</span>
      <span id="range"></span>
    </nav>
    <noscript><p>The heat map and charts need JavaScript.</p></noscript>
    <section ${heatRows.length === 0 && 'hidden'}>
      <h2>Ports over time<select id="measure" aria-label="What the heat map shows"></select></h2>
      <div class="card">
        <figure id="heat-map"></figure>
        <div id="heat-key" class="note"></div>
        ${quieterRows > 0 && html`<p class="note">${quieterRows} quieter ports are left out. Choose with --device and --port.</p>`}
      </div>
    </section>
    <h2>Charts</h2>
    <div id="charts"></div>
    <p class="note">
      Counters, links and flags that never changed have no line. For finer detail, make a report with --from and --to.
      ${omittedCharts > 0 && `${omittedCharts} more charts are left out: choose with --source and --module.`}
    </p>
  </div>`;
}

/** One HTML page. The recording is read twice: first to learn what is worth drawing, then to draw it. */
export default async function* report(excerpt: Excerpt): AsyncGenerator<string> {
  const { recording } = excerpt;
  await recording.checkRereadable();
  const survey = await Survey.of(excerpt);
  const layout = layOut([...survey.extremes.values()]);
  const buckets = new Buckets(layout.lines, excerpt.start, excerpt.end);
  for await (const { samples } of await excerpt.reopen()) for (const each of samples) buckets.add(each);

  const machine = await recording.machine;
  const name = basename(recording.path);
  const script = pageScript();
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`;
  const data = JSON.stringify(pageData(excerpt, survey, layout, buckets)).replaceAll('<', '\\u003c');
  const date = `${excerpt.dateOf(excerpt.start).slice(0, -5).replace('T', ' ')} UTC`;
  const facts = [machine?.host, date, formatDuration(excerpt.end - excerpt.start), excerpt.isFiltered && 'filtered'];
  yield html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <link rel="icon" href="data:," />
        <title>${name}${survey.simulated && ' (simulated)'} – Lanescope</title>
        ${new Markup(`<style>${uplotFile('dist/uPlot.min.css')}${STYLE}</style>`)}
      </head>
      <body>
        <header>
          <h1>${name}</h1>
          <p class="note">Lanescope report · ${facts.filter(Boolean).join(' · ')}</p>
          ${survey.simulated && html`<p class="banner">Simulated data: the devices marked as simulated are not hardware.</p>`}
          ${recording.notice && html`<p class="banner">${recording.notice}</p>`}
        </header>
        <h2>Findings</h2>
        <div id="findings" class="card">${findingCards(findingsOf(survey), recording.start)}</div>
        ${timelines(layout, buckets.width)}
        <h2>Ports and devices</h2>
        <div class="card scrolls">${portTable(survey.summary)}</div>
        <h2>Events</h2>
        <div class="card scrolls">${eventList(survey, recording.start)}</div>
        <h2>Topology</h2>
        <div class="card">${topologyTree(machine)}</div>
        <div id="tip" hidden></div>
        ${new Markup(`<script id="data" type="application/json">${data}</script><script type="module">${script}</script>`)}
      </body>
    </html>`.text;
}
