import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, linkSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MODULES } from '../../dist/src/support/modules.js';
import { installPlugin, PLUGINS } from '../../dist/src/nsys/install.js';
import { fetchNsys } from '../../scripts/peers.js';
import { start } from './cli.js';
import { tempFolder } from './files.js';
import { needPeer } from './peers.js';

/** Our own gap, and the value that nsys exports for a sample without one. */
const GAPS = [-Number.MIN_VALUE, 2 * Number.MIN_VALUE];
const GROUP_NAME = new RegExp(`^Port_|^temperature$|: (${MODULES.join('|')})$`);
let shared;

/** The real nsys with a plugins folder of its own, so that tests never change the machine's. Undefined without one. */
export function privateNsys(parent = tempFolder()) {
  const original = fetchNsys();
  if (!original) return undefined;
  const from = dirname(original);
  const folder = join(parent, 'target-linux-x64');
  mkdirSync(join(folder, 'plugins'), { recursive: true });
  for (const name of readdirSync(dirname(from))) {
    if (name !== 'target-linux-x64') symlinkSync(join(dirname(from), name), join(parent, name));
  }
  for (const name of readdirSync(from)) {
    if (name !== 'plugins' && name !== 'nsys') symlinkSync(join(from, name), join(folder, name));
  }
  symlinkSync(join(from, 'plugins/network_interface'), join(folder, 'plugins/network_interface'));
  try {
    linkSync(original, join(folder, 'nsys'));
  } catch {
    copyFileSync(original, join(folder, 'nsys'));
  }
  return join(folder, 'nsys');
}

/** A real nsys with both plugins installed. Undefined without one. */
export function nsysWithPlugins() {
  if (!shared && (shared = privateNsys())) for (const name of PLUGINS) installPlugin(shared, name);
  return shared;
}

/** For a `before` hook. */
export function needNsys(context) {
  context.timeout(600_000);
  return needPeer(context, 'nsys', nsysWithPlugins());
}

/** Starts `nsys profile`, with a plugin if `enable` names one. The result is `start`'s, with the report's `path`. */
export function startProfile(enable, application, { nsys = nsysWithPlugins(), prefix = [], ...options } = {}) {
  const path = join(tempFolder(), 'r.nsys-rep');
  const quick = ['--sample=none', '--cpuctxsw=none', '--trace=nvtx'];
  const args = ['profile', `--output=${path}`, ...quick, ...(enable ? [`--enable=${enable}`] : []), ...application];
  const [program, ...rest] = [...prefix, nsys, ...args];
  return Object.assign(start(program, rest, options), { path });
}

export async function profile(enable, application, options) {
  const run = await startProfile(enable, application, options).finished;
  assert.equal(run.status, 0, run.stdout + run.stderr);
  return Object.assign(readReport(run.path), { stdout: run.stdout });
}

/** One counter group: `times` in seconds since the profile began, and `rows[name]`, with undefined for a gap. */
class Group {
  times = [];
  rows = {};

  /** The samples of a row that have a value, each with the time back to the sample before it. */
  windows(name) {
    return this.rows[name].flatMap((value, index) =>
      value === undefined || index === 0 ? [] : { start: this.times[index - 1], end: this.times[index], value },
    );
  }

  /** The area under a row, as the viewer draws it. */
  area(name) {
    return this.windows(name).reduce((sum, { start, end, value }) => sum + value * (end - start), 0);
  }

  secondsDrawn(name) {
    return this.windows(name).reduce((sum, { start, end }) => sum + end - start, 0);
  }

  mean(name) {
    return this.area(name) / this.secondsDrawn(name);
  }
}

/** Exports a report to SQLite and reads it. */
export function readReport(path) {
  const nsys = fetchNsys();
  const database = path.replace(/\.nsys-rep$/, '.sqlite');
  execFileSync(
    nsys,
    ['export', '--type=sqlite', '--force-overwrite=true', '--lazy=false', `--output=${database}`, path],
    {
      stdio: 'ignore',
    },
  );
  const sql = (mode, text) =>
    execFileSync(join(dirname(nsys), 'sqlite3'), [mode, database, text], { encoding: 'utf8', maxBuffer: 2 ** 29 });
  const query = (text) => JSON.parse(sql('-json', text) || '[]');

  const events = query(`SELECT start / 1e9 AS start, end / 1e9 AS end, eventType, coalesce(text, value) AS text
    FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId ORDER BY start`);
  const strings = query('SELECT value FROM StringIds WHERE length(value) < 400 ORDER BY id').map(({ value }) => value);
  let groups;
  return {
    query,
    /** Every short string of the report, in order of first use. */
    strings,
    marks: events.filter(({ eventType }) => eventType === 34),
    ranges: events.filter(({ eventType }) => eventType === 59 || eventType === 60),
    domains: events.filter(({ eventType }) => eventType === 75).map(({ text }) => text),
    /** In order of registration. */
    get groups() {
      return (groups ??= readGroups(query, sql));
    },
    /** The groups by name. The export ties names to groups by order alone, so `pattern` must match each name once. */
    named(pattern = GROUP_NAME) {
      // A schema's name is its group's, after the domain's.
      const names = strings.filter((text) => pattern.test(text) && !/=|^Lanescope\//.test(text));
      assert.equal(names.length, this.groups.length, `group names: ${names.join(' | ')}`);
      return Object.fromEntries(names.map((name, index) => [name, this.groups[index]]));
    },
  };
}

function readGroups(query, sql) {
  const groups = new Map();
  const fields = query(`SELECT CAST(typeId AS TEXT) AS type, value AS name FROM GENERIC_EVENT_TYPE_FIELDS
    JOIN StringIds ON id = fieldNameId ORDER BY typeId, fieldIdx`);
  for (const { type, name } of fields) {
    if (!groups.has(type)) groups.set(type, { group: new Group(), columns: [] });
    groups.get(type).columns.push((groups.get(type).group.rows[name] = []));
  }
  const samples = sql(
    '-list',
    `SELECT typeId, timestamp, fieldIdx, coalesce(doubleVal, intVal, uintVal) FROM GENERIC_EVENTS
    JOIN GENERIC_EVENT_DATA USING (genericEventId) ORDER BY timestamp, genericEventId, fieldIdx`,
  );
  for (const line of samples.split('\n').filter(Boolean)) {
    const [type, time, field, text] = line.split('|');
    const { group, columns } = groups.get(type);
    const value = text === '' ? NaN : Number(text);
    if (field === '0') group.times.push(time / 1e9);
    columns[field].push(GAPS.includes(value) ? undefined : value);
  }
  return [...groups.values()].map(({ group }) => group);
}
