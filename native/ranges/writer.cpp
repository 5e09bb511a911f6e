#include "ranges/writer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <functional>

#include "sampler/clock.h"

namespace lanescope::ranges {

namespace {

constexpr int kMaxDepth = 256;
constexpr uint32_t kNone = UINT32_MAX;
constexpr auto kRelaxed = std::memory_order_relaxed;

struct Pushed {
  uint32_t domain;
  uint32_t entry;  // kNone if it is dropped, or was pushed before a fork
  int level;
};

struct ThreadState {
  uint64_t owner;  // 0 until its first use
  Chunk* chunk;
  int64_t searchAfter;  // after a search for room has failed
  int depth;            // goes on counting past kMaxDepth
  int spareCount;
  std::array<Pushed, kMaxDepth> stack;
  std::array<uint32_t, kMaxDepth> spares;
};

Shared* shared = nullptr;
bool isForeign = false;  // in another pid namespace, the reader would take us for dead
thread_local ThreadState threadState;

ThreadState& state() {
  ThreadState& own = threadState;
  if (own.owner == 0) own.owner = static_cast<uint64_t>(getpid()) << 32U | static_cast<uint32_t>(syscall(SYS_gettid));
  return own;
}

void drop() { shared->dropped.fetch_add(1, kRelaxed); }

void checkNamespace() {
  const int error = errno;
  struct stat status{};
  isForeign = stat("/proc/self/ns/pid", &status) != 0 || status.st_ino != shared->pidNamespace;
  errno = error;
}

// The child must not write into what its parent owns, though it may still pop what the parent pushed.
void afterFork() {
  ThreadState& own = threadState;
  for (Pushed& pushed : own.stack) pushed.entry = kNone;
  own.owner = 0;
  own.chunk = nullptr;
  own.spareCount = 0;
  checkNamespace();
}

// The index of a free item, which is now this thread's; kNone if there is none.
template <typename OwnerAt>
uint32_t claim(ThreadState& own, int64_t time, uint32_t count, OwnerAt ownerAt) {
  if (isForeign || time < own.searchAfter) return kNone;
  for (uint32_t index = 0; index < count; index++) {
    uint64_t free = 0;
    Owner& owner = ownerAt(index);
    if (owner.load(kRelaxed) == 0 && owner.compare_exchange_strong(free, own.owner)) return index;
  }
  own.searchAfter = time + 10 * kMillisecond;
  return kNone;
}

void write(ThreadState& own, const Record& record) {
  if (record.end - record.start < kMinLongRange && shared->budget.load(kRelaxed) <= 0) return drop();
  if (own.chunk == nullptr) {
    const auto ownerAt = [](uint32_t index) -> Owner& { return shared->chunkOwners[index]; };
    const uint32_t index = claim(own, std::max(record.start, record.end), kChunks, ownerAt);
    if (index == kNone) return drop();
    own.chunk = &shared->chunks[index];
  }
  const uint32_t count = own.chunk->count.load(kRelaxed) % kChunkRecords;
  own.chunk->records[count] = record;
  own.chunk->count.store(count + 1, std::memory_order_release);  // pairs with the acquire in Reader::takeRecords
  if (count + 1 < kChunkRecords) return;
  own.chunk = nullptr;
  shared->budget.fetch_sub(1, kRelaxed);
}

uint32_t begin(ThreadState& own, uint32_t name, bool outlivesThread) {
  const int64_t time = now();
  const auto ownerAt = [](uint32_t index) -> Owner& { return shared->open[index].owner; };
  uint32_t index = kNone;
  if (name != kNoName) index = own.spareCount > 0 ? own.spares[--own.spareCount] : claim(own, time, kMaxOpen, ownerAt);
  if (index == kNone) {
    drop();
    return kNone;
  }
  OpenRange& entry = shared->open[index];
  entry.name.store(name, std::memory_order_release);
  entry.outlivesThread.store(outlivesThread ? 1 : 0, kRelaxed);
  entry.start.store(time, std::memory_order_release);
  return index;
}

// The record comes first, so that the reader always finds a range either open or ended.
void finish(ThreadState& own, uint32_t index) {
  OpenRange& entry = shared->open[index];
  const uint64_t owner = entry.owner.load(kRelaxed);
  write(own, {entry.start.load(kRelaxed), now(), entry.name.load(kRelaxed), static_cast<uint32_t>(owner)});
  entry.start.store(0, std::memory_order_release);
  if (owner == own.owner && own.spareCount < kMaxDepth) {
    own.spares[own.spareCount++] = index;
  } else {
    entry.owner.store(0, std::memory_order_release);
  }
}

int topOf(const ThreadState& own, uint32_t domain) {
  int at = own.depth - 1;
  while (at >= 0 && own.stack[at].domain != domain) at--;
  return at;
}

void map() {
  const char* path = std::getenv(kVariable);
  const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return;
  struct stat status{};
  const bool fits = fstat(file, &status) == 0 && status.st_size == sizeof(Shared);
  void* memory = fits ? mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED || static_cast<Shared*>(memory)->magic != kMagic) return;
  shared = static_cast<Shared*>(memory);
  checkNamespace();
  pthread_atfork(nullptr, nullptr, afterFork);
}

}  // namespace

bool attach() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const int error = errno;
  pthread_once(&once, map);
  errno = error;
  return shared != nullptr;
}

uint32_t nameOf(uint32_t domain, std::string_view text) {
  if (domain == kNoName) return kNoName;
  text = text.substr(0, kMaxNameBytes);
  uint32_t added = 0;
  size_t slot = std::hash<std::string_view>()(text) + domain;
  for (size_t probes = 0; probes < shared->namesByHash.size(); probes++, slot++) {
    std::atomic<uint32_t>& cell = shared->namesByHash[slot % shared->namesByHash.size()];
    uint32_t number = cell.load(std::memory_order_acquire);
    if (number == 0) {
      if (added == 0 && shared->nameCount.load(kRelaxed) < kMaxNames) added = ++shared->nameCount;
      if (added == 0 || added > kMaxNames) break;
      Name& name = shared->names[added - 1];
      name.domain = domain;
      name.length = text.copy(name.text.data(), text.size());
      if (cell.compare_exchange_strong(number, added)) return added;
    }
    const Name& name = shared->names[(number - 1) % kMaxNames];
    if (name.domain == domain && name.length == text.size() && text == std::string_view(name.text.data(), text.size()))
      return number;
  }
  return kNoName;
}

uint32_t inDomain(uint32_t domain, uint32_t name) {
  if (name == 0 || name > kMaxNames) return kNoName;
  const Name& known = shared->names[name - 1];
  return known.domain == domain ? name
                                : nameOf(domain, {known.text.data(), std::min<size_t>(known.length, kMaxNameBytes)});
}

void mark(uint32_t name) {
  if (name == kNoName) return drop();
  ThreadState& own = state();
  write(own, {now(), 0, name, static_cast<uint32_t>(own.owner)});
}

int push(uint32_t domain, uint32_t name) {
  ThreadState& own = state();
  if (own.depth >= kMaxDepth) {
    drop();
    return own.depth++;
  }
  const int below = topOf(own, domain);
  const int level = below < 0 ? 0 : own.stack[below].level + 1;
  own.stack[own.depth++] = {domain, begin(own, name, false), level};
  return level;
}

int pop(uint32_t domain) {
  ThreadState& own = state();
  if (own.depth > kMaxDepth) return --own.depth;
  const int at = topOf(own, domain);
  if (at < 0) return -1;
  const Pushed popped = own.stack[at];
  std::shift_left(own.stack.begin() + at, own.stack.begin() + own.depth--, 1);
  if (popped.entry != kNone) finish(own, popped.entry);
  return popped.level;
}

// An id holds the low bits of its range's start, so that ending it twice does not end a later one.
uint64_t start(uint32_t name) {
  const uint32_t index = begin(state(), name, true);
  return index == kNone ? UINT64_MAX : static_cast<uint64_t>(shared->open[index].start.load(kRelaxed)) << 16U | index;
}

void end(uint64_t id) {
  const uint32_t index = id & UINT16_MAX;
  if (index >= kMaxOpen) return;
  ThreadState& own = state();
  const OpenRange& entry = shared->open[index];
  const auto began = static_cast<uint64_t>(entry.start.load(std::memory_order_acquire));
  const bool isOurs = entry.owner.load(kRelaxed) >> 32U == own.owner >> 32U;
  if (began != 0 && isOurs && (began << 16U | index) == id) finish(own, index);
}

}  // namespace lanescope::ranges
