// The style sheet's colours, for canvases.

import { entryOf } from '../../../support/collections.js';

export const LINE_COLOURS = 12;
const HEAT_STOPS = 5;

const known = new Map<string, string>();

/** Call when the scheme has changed. */
export function forgetColours(): void {
  known.clear();
}

export function colour(name: string): string {
  return entryOf(known, name, () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
}

/** For a share from 0 to 1. An element passes `var(--name)` for each colour, and so follows the scheme by itself. */
export function heatColour(share: number, colourOf = colour): string {
  const place = Math.min(Math.max(share, 0), 1) * (HEAT_STOPS - 1);
  const below = Math.min(Math.floor(place), HEAT_STOPS - 2);
  return `color-mix(in srgb, ${colourOf(`heat-${below + 1}`)} ${Math.round((place - below) * 100)}%, ${colourOf(`heat-${below}`)})`;
}
