import type { Attributes } from '@opentelemetry/api';
import type { Field, Unit } from '../../src/model/field.js';
import type { Point } from '../common/point.js';
import { type Convention, CONVENTIONS } from './conventions.js';

/** The UCUM code of each unit, and the end of a name that a translation to Prometheus makes from it. */
const UNITS: Record<Unit, readonly [code: string, suffix?: string]> = {
  bytes: ['By', '_bytes'],
  'bytes/s': ['By/s', '_bytes_per_second'],
  'byte-seconds': ['{byte.second}'],
  celsius: ['Cel', '_celsius'],
  count: [''],
  hertz: ['Hz', '_hertz'],
  joules: ['J', '_joules'],
  lanes: ['{lane}'],
  ratio: ['1'],
  seconds: ['s', '_seconds'],
  'transfers/s': ['{transfer}/s', '_per_second'],
  watts: ['W', '_watts'],
};

/** What a series is called in OTLP. */
export interface Identity {
  readonly name: string;
  readonly unit: string;
  readonly attributes: Attributes;
  readonly convention: Convention | undefined;
}

/** A name from which a backend that translates to Prometheus gets the field's own name back. */
function dottedName({ name, unit }: Field): string {
  const [, suffix = ''] = UNITS[unit];
  return name.replace(new RegExp(`(${suffix})?(_total)?$`), '').replaceAll('_', '.');
}

export function identify({ series: { field, labels }, simulated }: Pick<Point, 'series' | 'simulated'>): Identity {
  const conventional = CONVENTIONS[field.name]?.attributes(labels);
  const convention = conventional && CONVENTIONS[field.name];
  const own = field.labels.map((name) => [name, labels[name]] as const);
  const attributes: Attributes = Object.fromEntries(
    [...own, ...Object.entries(conventional ?? {})].filter(([, value]) => value),
  );
  if (simulated) attributes['lanescope.simulated'] = true;
  return {
    name: convention?.name ?? dottedName(field),
    unit: convention?.unit ?? UNITS[field.unit][0],
    attributes,
    convention,
  };
}
