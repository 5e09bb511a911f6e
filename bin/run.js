#!/bin/bash -p
// 2>/dev/null; LANESCOPE_IGNORED_SIGNALS=$(grep SigIgn /proc/self/status) exec node "$0" "$@"
// The line above is for bash, which notes the signals that are ignored, as under nohup, before Node resets them.
// Other shells drop exported functions from the environment, and with -p bash leaves them unread.
import { execute } from '@oclif/core';

await execute({ dir: import.meta.url });
