import { printable } from '../../support/text.js';

/** Text that is HTML already. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | undefined | readonly Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (typeof part === 'object') return part.map(render).join('');
  if (part === false || part === undefined) return '';
  return printable(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template in which every string stays text, in content and in quoted attributes. */
export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.map((literal, index) => literal + render(parts.at(index))).join(''));
}

/** The first `most` items, then the others behind "and 3 more". `wrap` puts either part in its list or table. */
export function firstFew(items: readonly Markup[], most: number, wrap: (part: readonly Markup[]) => Markup): Markup {
  const rest = items.slice(most);
  const more = html`<summary>and ${rest.length.toLocaleString('en')} more</summary>`;
  return html`${wrap(items.slice(0, most))}${rest.length > 0 && html`<details class="more">${more}${wrap(rest)}</details>`}`;
}
