#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "ranges/shared.h"

namespace lanescope::ranges {

// Makes the memory of ranges/shared.h, and takes what applications put into it. For one thread.
class Reader {
 public:
  enum State : uint8_t { kEnded, kOpen, kMark };

  // Throws std::system_error.
  Reader();
  ~Reader();
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] int descriptor() const { return file_; }
  // A running total, as of the last take().
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

  // Null unless there is such a name.
  [[nodiscard]] const Name* name(uint32_t number) const;

  // Six numbers for each range that is open or has ended since the last call: start, end, name, pid, thread, State.
  std::vector<double> take();

 private:
  bool isAlive(uint64_t owner);
  void takeOpen(std::vector<double>& taken);
  void takeRecords(std::vector<double>& taken);
  void takeDropped();
  void add(std::vector<double>& taken, const Record& record, uint64_t owner, State state);

  int file_;
  Shared* shared_ = nullptr;
  int64_t began_;
  int64_t refilled_;
  int64_t counted_;
  uint64_t dropped_ = 0;
  std::array<uint32_t, kChunks> read_{};
  std::map<uint64_t, bool> alive_;  // as of this call of take()
};

}  // namespace lanescope::ranges
