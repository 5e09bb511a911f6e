/**
 * For a `before` hook: `peer = needPeer(this, 'nsys', fetchNsys())`.
 * A missing peer fails under CI=true, and elsewhere skips the suite with a notice.
 */
export function needPeer(context, name, found) {
  if (found) return found;
  if (process.env.CI === 'true') throw new Error(`${name} is missing, and CI must test against it`);
  console.log(`      notice: ${name} is missing, so this suite is skipped`);
  return context.skip();
}
