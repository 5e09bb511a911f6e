/** The union of stretches of time, in order. Stretches that only touch stay apart. */
export class Intervals {
  /** Their total length, also of those that were forgotten. */
  length = 0;
  readonly starts: number[] = [];
  readonly ends: number[] = [];

  /** Quickest in order of their starts. */
  add(start: number, end: number): void {
    const { starts, ends } = this;
    if (end <= start) return;
    const first = start >= (ends.at(-1) ?? -Infinity) ? ends.length : this.indexAfter(start);
    let next = first;
    for (; next < ends.length && starts[next] < end; next++) {
      start = Math.min(start, starts[next]);
      end = Math.max(end, ends[next]);
      this.length -= ends[next] - starts[next];
    }
    this.length += end - start;
    if (first === ends.length || next === first + 1) {
      starts[first] = start;
      ends[first] = end;
    } else {
      starts.splice(first, next - first, start);
      ends.splice(first, next - first, end);
    }
  }

  /** The first that ends after `time`, or else their number. */
  indexAfter(time: number): number {
    let [low, high] = [0, this.ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** How much of the time from `from` to `to` is covered, by the intervals numbered from `first` to before `next`. */
  covered(from: number, to: number, first: number, next: number): number {
    let sum = 0;
    for (let at = first; at < next; at++)
      sum += Math.max(Math.min(this.ends[at], to) - Math.max(this.starts[at], from), 0);
    return sum;
  }

  /** Frees those that ended before `time`, but for the last, which an open range may still lengthen. */
  forget(time: number): void {
    const count = Math.min(this.indexAfter(time), this.ends.length - 1);
    if (count * 2 < this.ends.length) return;
    this.starts.splice(0, count);
    this.ends.splice(0, count);
  }
}
