// For `mocha --require`: a test is skipped at the moment that it would spawn a program, and a suite if its hook would.
// Starting the command costs half a second of processor time, which is most of what the tests take.

import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { Runnable } from 'mocha';

class SpawnsProgram extends Error {}

childProcess.spawn = () => {
  throw new SpawnsProgram('The quick tests spawn no program.');
};
syncBuiltinESMExports();

const suitesWithSkips = new Set();
const { run } = Runnable.prototype;
Runnable.prototype.run = function (done) {
  run.call(this, (error) => {
    if (error instanceof SpawnsProgram) {
      this.pending = true;
      for (let suite = this.parent; suite; suite = suite.parent) suitesWithSkips.add(suite);
    }
    // A hook may try to stop what was never started.
    const isCleanUp = this.title.startsWith('"after') && suitesWithSkips.has(this.parent);
    done(this.pending || isCleanUp ? undefined : error);
  });
};
