// Runs first in a Node that start-node has started through the package's loader.

const { closeSync, existsSync, realpathSync } = require('node:fs');
const { isMainThread } = require('node:worker_threads');

const BUILTINS_DESCRIPTOR = 199;

// Node takes the loader for itself.
process.execPath = `${__dirname}/start-node`;

// Debian's Node has read its modules by now, and an application must not inherit the folder.
const builtins = `/proc/self/fd/${BUILTINS_DESCRIPTOR}`;
if (isMainThread && existsSync(builtins) && realpathSync(builtins) === `${__dirname}/builtins`) {
  closeSync(BUILTINS_DESCRIPTOR);
}
