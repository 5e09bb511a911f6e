#pragma once

// The memory through which an application's processes hand their NVTX ranges to `lanescope record`.
//
// - It has a fixed size, so an application can fill no disk, and is anonymous, so nothing is left behind.
// - Writers never wait and take no lock. What finds no room is dropped and counted.
// - A writer may be killed at any moment: it publishes a record only once that is whole.
// - The reader trusts nothing in it.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace lanescope::ranges {

constexpr uint64_t kMagic = 0x31'65'67'6e'61'72'73'6c;
constexpr const char* kVariable = "LANESCOPE_RANGE_FILE";

constexpr uint32_t kMaxNames = 4096;
constexpr size_t kMaxNameBytes = 248;
constexpr uint32_t kMaxOpen = 16384;
constexpr uint32_t kChunks = 4096;
constexpr uint32_t kChunkRecords = 128;

// Once the budget of chunks is spent, only ranges of this length are kept: those are the phases.
constexpr int64_t kMinLongRange = 1'000'000;

// Names are numbered from 1. In place of a number:
constexpr uint32_t kDefaultDomain = 0;
constexpr uint32_t kIsDomain = UINT32_MAX - 1;  // a name's domain, if it is itself that of a domain
constexpr uint32_t kNoName = UINT32_MAX;        // there was no room for it

struct Name {
  uint32_t domain;
  uint32_t length;
  std::array<char, kMaxNameBytes> text;
};

// A pid in the upper half and a thread id in the lower; 0 if it is free. The reader frees what the dead have left.
using Owner = std::atomic<uint64_t>;

// A range that has begun. A thread keeps its entry for its next range, with `start` 0 meanwhile.
struct OpenRange {
  Owner owner;
  std::atomic<int64_t> start;
  std::atomic<uint32_t> name;
  std::atomic<uint32_t> outlivesThread;  // set for a start/end range, which another thread may end
};

struct Record {
  int64_t start;
  int64_t end;  // 0 for a mark
  uint32_t name;
  uint32_t thread;
};

// Filled by one thread, which leaves it to the reader when it is full.
struct Chunk {
  std::atomic<uint32_t> count;
  std::array<Record, kChunkRecords> records;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): `dropped` is written often, and has a cache line to itself
struct Shared {
  uint64_t magic;
  uint64_t pidNamespace;
  std::atomic<uint32_t> nameCount;
  std::atomic<int32_t> budget;  // chunks that may be filled with ranges of any length
  alignas(64) std::atomic<uint64_t> dropped;
  alignas(64) std::array<std::atomic<uint32_t>, size_t{kMaxNames} * 2> namesByHash;
  std::array<Owner, kChunks> chunkOwners;
  std::array<OpenRange, kMaxOpen> open;
  std::array<Name, kMaxNames> names;
  std::array<Chunk, kChunks> chunks;
};

}  // namespace lanescope::ranges
