import type { SinkChoice } from './registry.js';

/** Tells the user of each event. */
export const eventLog: SinkChoice = {
  name: 'log',
  target: undefined,
  create: ({ log }) => ({
    write({ events }) {
      for (const { message } of events) log(message);
    },
  }),
};
