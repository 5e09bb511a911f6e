export type Verdict = 'agrees' | 'differs' | 'unknown';

/** What was seen of one assumption. Only evidence makes it agree: where there was nothing to see, it is unknown. */
export type Outcome = readonly [verdict: Verdict, seen: string];
