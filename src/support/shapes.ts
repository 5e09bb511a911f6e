// Checks for JSON from a file. Each gives back a fresh value of its type, without unknown keys, or throws Damage.

/** The file breaks the format. The message completes "It is damaged: …". */
export class Damage extends Error {}

export function check(holds: unknown, fault: string): asserts holds {
  if (!holds) throw new Damage(fault);
}

export type Shape<Value> = (json: unknown, name: string) => Value;

const MAX_TEXT = 16_384;
/** Nanoseconds. The sum of two still fits in 64 bits. */
export const MAX_TIME = 2 ** 62;

const isObject = (json: unknown): json is Record<string, unknown> =>
  typeof json === 'object' && json !== null && !Array.isArray(json);

function plain<Value>(what: string, fits: (json: unknown) => boolean): Shape<Value> {
  return (json, name) => {
    check(fits(json), `"${name}" is not ${what}`);
    return json as Value;
  };
}

export const text = plain<string>(
  `a text of up to ${MAX_TEXT} characters`,
  (json) => typeof json === 'string' && json.length <= MAX_TEXT,
);
/** Sinks write the names of fields and labels without quoting, and look labels up in plain objects. */
export const identifier = plain<string>(
  'a name',
  (json) => typeof json === 'string' && /^[a-z_]\w{0,255}$/i.test(json) && !(json in Object.prototype),
);
export const flag = plain<boolean>('true or false', (json) => typeof json === 'boolean');
export const number = plain<number>('a number', Number.isFinite);
export const numberIn = (min: number, max: number): Shape<number> =>
  plain(`a number from ${min} to ${max}`, (json) => typeof json === 'number' && json >= min && json <= max);
export const count = plain<number>('a count', (json) => Number.isSafeInteger(json) && Number(json) > 0);
export const time = plain<number>('a time', (json) => typeof json === 'number' && Math.abs(json) < MAX_TIME);

export function oneOf<Name extends string>(names: readonly Name[]): Shape<Name> {
  return plain(`one of ${names.join(', ')}`, (json) => names.includes(json as Name));
}

export function optional<Value>(shape: Shape<Value>): Shape<Value | undefined> {
  return (json, name) => (json === undefined ? undefined : shape(json, name));
}

export function listOf<Value>(shape: Shape<Value>): Shape<Value[]> {
  return (json, name) => {
    check(Array.isArray(json), `"${name}" is not a list`);
    return json.map((item) => shape(item, name));
  };
}

export function mapOf<Value>(key: Shape<string>, shape: Shape<Value>): Shape<Record<string, Value>> {
  return (json, name) => {
    check(isObject(json), `"${name}" is not an object`);
    return Object.fromEntries(Object.entries(json).map(([each, value]) => [key(each, name), shape(value, name)]));
  };
}

/** Makes the keys optional whose values may be undefined. */
type Loosened<Value> = Partial<Value> & {
  [Key in keyof Value as undefined extends Value[Key] ? never : Key]: Value[Key];
};

export function objectOf<Value>(shapes: { [Key in keyof Value]: Shape<Value[Key]> }): Shape<Loosened<Value>> {
  const parts = Object.entries<Shape<unknown>>(shapes);
  return (json, name) => {
    check(isObject(json), `"${name}" is not an object`);
    const entries = parts.map(([key, shape]) => [key, shape(json[key], key)]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Loosened<Value>;
  };
}
