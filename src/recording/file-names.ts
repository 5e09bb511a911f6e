export const isCompressedName = (path: string): boolean => /\.gz$/i.test(path);

/** A file's name as its stem and its ending, which may be a double one such as `.arrows.gz`. */
export function splitEnding(name: string): [stem: string, ending: string] {
  const stem = name.replace(/(?<=.)(\.[^.]+)?\.gz$|(?<=.)\.[^.]+$/i, '');
  return [stem, name.slice(stem.length)];
}
