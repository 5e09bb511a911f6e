import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { gzipSync } from 'node:zlib';
import { formatSpan } from '../../recording/dates.js';
import type { Excerpt } from '../../recording/excerpt.js';
import { counted } from '../../support/text.js';
import { SECOND } from '../../support/time.js';
import { pageScript, uplotFile } from './assets.js';
import { answerCard, eventList, findingCards } from './finding-list.js';
import { answerOf, findingsOf } from './findings.js';
import { html, Markup } from './markup.js';
import { readPageData } from './page-data.js';
import { STATISTICS } from './page/address.js';
import type { PageData } from './page/data.js';
import { Ports } from './ports.js';
import { STYLE } from './style.js';
import { Survey } from './survey.js';
import { portTable, rangeTable } from './tables.js';
import { topologyList } from './topology-list.js';
import { ViewLinks } from './view-links.js';

/** Bytes that are turned into base64 at a time: a multiple of 3. */
const PIECE = 3 * 65536;

/** The frame that the page's script fills. */
function explorer(omittedLines: number): Markup {
  return html`<div id="timelines">
    <nav aria-label="View">
      <div id="finder">
        <input
          id="search"
          type="search"
          placeholder="Find a port: number, address or device"
          aria-label="Find a port"
          autocomplete="off"
        />
        <div id="matches" hidden></div>
      </div>
      <span id="moves">
        <button data-move="ArrowLeft" aria-label="Earlier" title="Earlier (←)">←</button>
        <button data-move="-" aria-label="Zoom out" title="Zoom out (-)">−</button>
        <button data-move="+" aria-label="Zoom in" title="Zoom in (+)">+</button>
        <button data-move="ArrowRight" aria-label="Later" title="Later (→)">→</button>
        <button data-move="0" id="reset" title="Show all (0)">Reset zoom</button>
      </span>
      <output id="range"></output>
      <select id="statistic" aria-label="What is drawn of each bucket">
        ${STATISTICS.map((name) => html`<option>${name}</option>`)}
      </select>
      <span id="resolution" class="note"></span>
    </nav>
    <noscript><p>The picture and the charts need JavaScript.</p></noscript>
    <p id="unknown" class="banner" hidden></p>
    <section id="fabric" hidden>
      <h2>The fabric <span class="note"></span></h2>
      <div class="card"></div>
    </section>
    <div id="plots">
      <p id="help" class="note">
        Drag or pinch to zoom. On a plot, + and − zoom, ← and → pan, with Shift they step through windows, and 0 shows
        all.
      </p>
      <section id="range-rows" class="card" aria-label="The application's ranges" hidden></section>
      <section id="chosen" class="card" aria-label="Chosen ports" hidden></section>
      <section id="heat-map" hidden>
        <h2>Ports over time<select id="measure" aria-label="What the heat map shows"></select></h2>
        <div class="card"></div>
      </section>
      <h2>Charts</h2>
      <div id="charts"></div>
    </div>
    <p class="note">
      Counters, links and flags that never changed have no chart. For finer buckets, make a report with --from and --to.
      ${omittedLines > 0 && `${counted(omittedLines, 'series', 'series')} did not fit: choose with --source and --module.`}
    </p>
  </div>`;
}

function* packed(id: string, content: string | Uint16Array): Generator<string> {
  const bytes = gzipSync(content);
  yield `<script id="${id}" type="application/gzip">`;
  for (let at = 0; at < bytes.length; at += PIECE) yield bytes.toString('base64', at, at + PIECE);
  yield '</script>';
}

/** In nanoseconds, of the grids whose lines change. */
function finestBucket({ lines, grids }: PageData): number {
  const changing = new Set(lines.flatMap(({ at, grid }) => (at === undefined ? [] : grids[grid])));
  return (
    [...changing].reduce((finest, each) => Math.min(finest, each.intervals[0] * each.windowsPerBucket), Infinity) *
    SECOND
  );
}

/** One HTML page. The recording is read twice: first to learn what is worth drawing, then to draw it. */
export default async function* report(excerpt: Excerpt): AsyncGenerator<string> {
  // Left alone, V8 lets the heap grow fourfold before it collects, and with it the samples that have been read.
  setFlagsFromString('--heap-growing-percent=25');
  const { recording } = excerpt;
  await recording.checkRereadable();
  const survey = await Survey.of(excerpt);
  const machine = await recording.machine;
  const ports = new Ports(survey.extremes.values(), machine);
  const { data, codes } = await readPageData(excerpt, survey, ports, machine);
  const links = new ViewLinks(recording.start, excerpt.end - excerpt.start, finestBucket(data));

  const name = basename(recording.path);
  const script = pageScript();
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`;
  const date = `${excerpt.dateOf(excerpt.start).slice(0, -5).replace('T', ' ')} UTC`;
  const facts = [machine?.host, date, formatSpan(excerpt.end - excerpt.start), excerpt.isFiltered && 'filtered'];
  yield '<!doctype html><html lang="en">';
  yield html`<head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta http-equiv="Content-Security-Policy" content="${policy}" />
      <link rel="icon" href="data:," />
      <title>${name}${survey.simulated && ' (simulated)'} – Lanescope</title>
      ${new Markup(`<style>${uplotFile('dist/uPlot.min.css')}${STYLE}</style>`)}
    </head>
    <header>
      <h1>${name}</h1>
      <p class="note">Lanescope report · ${facts.filter(Boolean).join(' · ')}</p>
      ${survey.simulated && html`<p class="banner">Simulated data: the devices marked as simulated are not hardware.</p>`}
      ${recording.notice && html`<p class="banner">${recording.notice}</p>`}
    </header>
    ${answerCard(answerOf(survey, ports), links)}
    <section id="findings" class="card" aria-label="Findings">
      ${findingCards(findingsOf(survey, ports), links)}
    </section>
    ${explorer(ports.omittedLines)}
    <h2>Links by range</h2>
    <div id="range-table" class="card tables">${rangeTable(survey.run, ports, links)}</div>
    <h2>Ports and devices</h2>
    <div id="port-table" class="card tables">${portTable(survey.summary.subjects, ports, links)}</div>
    <h2>Events</h2>
    <div class="card events">${eventList(survey, ports, links)}</div>
    <h2>Topology</h2>
    <div class="card">${topologyList(machine)}</div>
    <div id="tip" role="status" hidden></div>`.text;
  yield* packed('data', JSON.stringify(data));
  yield* packed('codes', codes);
  yield `<script type="module">${script}</script></html>`;
}
