/** Resolves at the first SIGINT or SIGTERM. From this call on, neither ends the process by itself. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => process.on('SIGINT', () => resolve()).on('SIGTERM', () => resolve()));
}
