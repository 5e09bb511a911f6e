import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { build } from '../functions/support.js';
import { eventsOf, outline } from '../support/annotations.js';
import { onPath } from '../../src/nsys/locations.js';
import { start } from '../support/cli.js';
import { needNsys, profile, readReport } from '../support/nsys.js';
import { needPeer } from '../support/peers.js';

const lines = (text) => text.trim().split('\n');

const NAMES = lines(`
main
  (anonymous namespace)::anonymous()
    hidden(int)
      f
  geometry::area(geometry::Grid const&, int)
    geometry::Grid::operator[](int) const
    int geometry::larger<int>(int, int)
    geometry::Grid::operator<(geometry::Grid const&) const
  sortWords(char const*)
  fail()
  lastError()`);

const UNWINDING = lines(`
main
  catcher()
    middle()
      thrower()
    middle()
      thrower()
    thrower()
    after()
    middle()
      thrower()
    roomyAfter()
  recurse(int)
    recurse(int)
      recurse(int)
        recurse(int)
    after()
  jumpBack()
    jumper()
    after()`);

/** Runs shell lines under one nsys, which is slow to start. Gives each line's events by thread, and all the output. */
async function trace(cwd, commands) {
  const script = commands.map((command) => `${command} 2>&1 & echo pid=$!; wait $!`).join('; ');
  const report = await profile(undefined, ['sh', '-ec', script], { cwd });
  const events = eventsOf(report);
  const pids = [...report.stdout.matchAll(/pid=(\d+)/g)].map((match) => Number(match[1]));
  return Object.assign(
    pids.map((pid) => events.filter((event) => event.process === pid)),
    { stdout: report.stdout },
  );
}

for (const [cc, cxx] of [
  ['gcc', 'g++'],
  ['clang-19', 'clang++-19'],
]) {
  describe(`function ranges with ${cc}, under nsys`, () => {
    let folder;
    before(function () {
      needNsys(this);
      needPeer(this, cxx, onPath(cxx)[0]);
      const built = build(`F=$(lanescope cflags)
        ${cxx} -std=c++20 -Werror "$P/names.cpp" $F -o names
        ${cxx} -O2 -Werror -c "$P/unwinding.cpp" $F; ${cxx} -Werror $F unwinding.o -Wl,--as-needed -o unwinding2
        ${cxx} "$P/unwinding.cpp" $F -o unwinding0
        ${cxx} "$P/threads.cpp" $F -pthread -o threads
        for name in alpha omega; do ${cc} -shared -fPIC -DINNER=$name "$P/library.c" $F -o lib$name.so; done
        strip libalpha.so -o libbare.so
        ${cc} -Wl,--as-needed $F "$P/linked.c" -no-pie ./libalpha.so -o linked
        ${cc} "$P/loader.c" -ldl -o plain-loader`);
      assert.equal(built.output, '');
      folder = built.folder;
    });

    it('names and nests C, static and C++ calls, in colours that last, without the standard library', async () => {
      const runs = await trace(folder, ['./names', './names']);
      assert.deepEqual(outline(runs[0]), NAMES);
      assert.ok(runs[0].every(({ domain, kind }) => domain === 'Functions' && kind === 'pushed'));
      const [first, second] = runs.map((events) => events.map(({ color }) => color));
      assert.deepEqual(first, second);
      assert.equal(first[0].toString(16), 'ff9cdff0');
      assert.equal(new Set(first).size, NAMES.length);
      assert.match(runs.stdout, /errno is kept/);
    });

    it('ends the ranges that exceptions and longjmp leave', async () => {
      const runs = await trace(folder, ['./unwinding0', './unwinding2', 'LANESCOPE_FUNCTIONS_DEPTH=2 ./unwinding2']);
      assert.deepEqual(runs.map(outline), [UNWINDING, UNWINDING, UNWINDING.filter((line) => !line.startsWith('   '))]);
    });

    it('keeps threads apart, through recursion, pthread_exit, destructors, signals and fork', async () => {
      const runs = await trace(folder, ['LANESCOPE_FUNCTIONS_EXCLUDE=*_* ./threads']);
      const [main, ...workers] = [...new Set(runs[0].map(({ thread }) => thread))].map((id) =>
        outline(runs[0].filter(({ thread }) => thread === id)),
      );
      assert.deepEqual(main.slice(-4), ['main', '  onSignal(int)', 'Parting::~Parting()', '  farewell()']);
      const fibonacci = (n, indent) => [
        `${indent}fibonacci(int)`,
        ...(n < 2 ? [] : [n - 1, n - 2].flatMap((next) => fibonacci(next, `${indent}  `))),
      ];
      const expected = ['work(void*)', ...fibonacci(10, '  '), '  quit()', 'Parting::~Parting()', '  farewell()'];
      const withoutTls = workers.map((calls) => calls.filter((line) => !line.includes('TLS')));
      assert.deepEqual(withoutTls, Array(4).fill(expected));
      assert.match(runs.stdout, /the child gave 3/);
    });

    it('names the functions of libraries that are linked, stripped, or loaded where another was', async () => {
      const paths = ['./libalpha.so', `${folder}/libomega.so`, `${folder}/libbare.so`];
      const runs = await trace(folder, ['./linked', `./plain-loader ${paths.join(' ')}`]);
      assert.deepEqual(outline(runs[0]), ['main', '  local', '    entry', '      alpha']);
      const symbols = execFileSync('nm', [join(folder, 'libalpha.so')], { encoding: 'utf8' });
      const offset = /0*(\w+) t alpha/.exec(symbols)[1];
      assert.deepEqual(outline(runs[1]), ['entry', '  alpha', 'entry', '  omega', 'entry', `  libbare.so+0x${offset}`]);
      const [, second, third] = runs.stdout.match(/entry at \w+/g);
      assert.equal(second, third, 'the loader did not reuse an address, so this proves less');
    });
  });
}

describe('function ranges at their limits, under nsys', () => {
  it('takes deep recursion, a huge name, and a file that is deleted while it runs', async function () {
    needNsys(this);
    const { folder } = build('g++ "$P/limits.cpp" $(lanescope cflags); cp a.out doomed');
    const commands = ['./a.out', 'sh -c "exec 3<doomed; rm doomed; exec /dev/fd/3"'];
    const [events, deleted] = await trace(folder, commands);
    const levels = events.filter(({ name }) => name === 'descend(int)');
    assert.equal(levels.length, 5000);
    assert.ok(levels.slice(1).every(({ end }, index) => end <= levels[index].end));
    assert.match(events.at(-1).name, /^void take<Pair<Pair<.{3980}$/);
    assert.equal(deleted.length, events.length);
    assert.ok(deleted.every(({ name }) => /^3\+0x[\da-f]+$/.test(name)));
  });

  // With the APIs that it traces by default, nsys stops recording earlier in an exit than with NVTX alone.
  it('ends the ranges that are open at a call to exit', async function () {
    const nsys = needNsys(this);
    const { folder, program } = build('g++ "$P/limits.cpp" $(lanescope cflags)');
    const path = join(folder, 'r.nsys-rep');
    const options = { env: { LANESCOPE_FUNCTIONS_EXCLUDE: 'descend' } };
    await start(nsys, ['profile', '--sample=none', '--cpuctxsw=none', `--output=${path}`, program], options).finished;
    const [main, exiting] = eventsOf(readReport(path));
    assert.equal(main.name, 'main');
    assert.ok(main.start < exiting.start && exiting.start < exiting.end && exiting.end < main.end);
  });
});

describe('filters for function ranges, under nsys', () => {
  const CASES = [
    ['DEPTH=" 2 "', NAMES.filter((line) => !line.startsWith('   '))],
    ['DEPTH=0', []],
    ['DEPTH=two', NAMES],
    ['INCLUDE="MAIN, f;;Geometry::Larger\r\n"', ['main', '  f', '  int geometry::larger<int>(int, int)']],
    ['INCLUDE="anonymous  fail"', ['(anonymous namespace)::anonymous()', 'fail()']],
    ['INCLUDE="*Grid*"', [NAMES[5].trim(), NAMES[7].trim()]],
    ['INCLUDE="*::operator<,*::operator[]"', [NAMES[5].trim(), NAMES[7].trim()]],
    ['INCLUDE="geometry::area(geometry::Grid const &,int),hidden(long)"', [NAMES[4].trim()]],
    ['EXCLUDE="main,hidden,geometry::*,*Error,sort?ords,fail"', ['(anonymous namespace)::anonymous()', '  f']],
    ['EXCLUDE=main INCLUDE="main,geometry::*" DEPTH=1', [NAMES[4].trim()]],
  ];
  let runs;
  before(async function () {
    needNsys(this);
    const { folder } = build(`g++ -O2 "$P/names.cpp" $(lanescope cflags)
      g++ "$P/names.cpp" $(LANESCOPE_FUNCTIONS_STD=yes lanescope cflags) -o with-std`);
    const settings = CASES.map(([words]) => words.replace(/[A-Z]+=/g, 'LANESCOPE_FUNCTIONS_$&'));
    const standard = ['./with-std', 'LANESCOPE_FUNCTIONS_STD=1 ./with-std', 'LANESCOPE_FUNCTIONS_STD=1 ./a.out'];
    runs = await trace(folder, [...settings.map((words) => `${words} ./a.out`), ...standard]);
  });

  CASES.forEach(([words, expected], index) => {
    it(JSON.stringify(words), () => assert.deepEqual(outline(runs[index]), expected));
  });

  it('says which setting it ignores', () => {
    assert.deepEqual(runs.stdout.match(/lanescope: .*/g), [
      'lanescope: LANESCOPE_FUNCTIONS_DEPTH is ignored. Set it to a number of levels, such as 3.',
    ]);
  });

  it('shows the standard library only if both the build and the run ask for it', () => {
    const [built, both, run] = runs.slice(-3).map(outline);
    assert.deepEqual([built, run], [NAMES, NAMES]);
    assert.ok(both.some((line) => line.startsWith('    void std::sort<')));
  });
});
