#pragma once

#include <cstdint>
#include <functional>

namespace lanescope {

// `missed` counts the deadlines that have passed without a tick since the one before.
using Tick = std::function<void(int64_t missed, bool isLast)>;

// Calls `tick` on absolute monotonic deadlines, on threads that it shares with all others of the same interval.
//
// A wake-up costs far more than a quick read, so one thread takes all the ticks that are due, one after the other.
// Yet there is a thread for each member. The rest sleep on an alarm that rings only if ticks are left waiting for an
// eighth of the interval, or 5 ms if that is less. So one that is slow or hangs delays no other by more than that.
//
// The first tick waits for a multiple of the interval, or of 100 ms if that is less, so that deadlines coincide.
// A member's ticks never overlap. The result asks for one last tick, now, after which `tick` is destroyed; calling it
// again does nothing. Throws std::system_error if there is no thread or alarm to be had.
std::function<void()> joinTickPool(int64_t intervalNs, Tick tick);

}  // namespace lanescope
