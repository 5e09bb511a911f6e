// What the page's script is given. Times are seconds since the recording began; a `line` is a number in `values`.

export interface HeatRow {
  readonly group: string;
  readonly label: string;
  /** A line for each direction. */
  readonly rate: readonly number[];
  readonly utilization: readonly number[];
}

export interface Chart {
  readonly title: string;
  readonly about: string;
  /** "%" stands for a ratio. */
  readonly symbol: string;
  readonly lines: readonly { readonly line: number; readonly subject: string; readonly label: string }[];
  readonly quieterLines: number;
}

export interface Section {
  readonly title: string;
  readonly charts: readonly Chart[];
}

export interface PageData {
  /** Milliseconds since 1970, at time 0. */
  readonly began: number;
  readonly start: number;
  readonly bucketWidth: number;
  readonly bucketCount: number;
  readonly lineCount: number;
  readonly heatRows: readonly HeatRow[];
  readonly sections: readonly Section[];
  readonly events: readonly { readonly time: number; readonly message: string }[];
  /** What `Buckets.pack` gives, gzipped, in base64. */
  readonly values: string;
}
