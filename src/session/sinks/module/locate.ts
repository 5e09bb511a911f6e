import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { UsageError } from '../../../support/errors.js';
import { packagePath } from '../../../support/package.js';

/** What to import, and the URL to resolve it from. */
export interface ModuleLocation {
  readonly specifier: string;
  readonly parent: string;
}

const PACKAGE_NAME = /^(@[\w.-]+\/)?\w[\w.-]*/;

const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
const urlOf = (path: string): string => pathToFileURL(path).href;

/** A package is looked for from the working folder, then from Lanescope's own, which finds global ones. */
function locatePackage(specifier: string): ModuleLocation | undefined {
  const name = PACKAGE_NAME.exec(specifier)?.[0];
  if (name === undefined) return undefined;
  const folder = [process.cwd(), packagePath()]
    .flatMap((start) => createRequire(join(start, '/')).resolve.paths(name) ?? [])
    .find((each) => each.endsWith('/node_modules') && isFile(join(each, name, 'package.json')));
  return folder === undefined ? undefined : { specifier, parent: urlOf(join(dirname(folder), '/')) };
}

/** Finds a sink's file or package, without running it. Undefined for a bare name that is neither. */
export function locateModule(name: string): ModuleLocation | undefined {
  const isPath = /^[./]/.test(name);
  const location = isPath ? undefined : locatePackage(name);
  if (location || !(isPath || /\.[cm]?js$/.test(name))) return location;
  const path = resolve(name);
  if (!isFile(path)) throw new UsageError(`Cannot load the sink ${path}: there is no such file.`);
  return { specifier: urlOf(path), parent: urlOf(path) };
}
