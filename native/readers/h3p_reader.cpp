#include "readers/h3p_reader.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "sampler/clock.h"

namespace lanescope::h3p {
namespace {

constexpr size_t firstSlotOf(size_t portIndex) { return ChipReader::kChipSlots + portIndex * ChipReader::kPortSlots; }

bool isAllOnes(const PortErrors& errors) { return errors[0] == UINT32_MAX && errors[1] == UINT32_MAX; }

void setTraffic(Frame& frame, size_t slot, const Traffic& traffic) {
  frame.set(slot, traffic.received);
  frame.set(slot + 1, traffic.transmitted);
}

}  // namespace

ChipReader::ChipReader(const Library& library, int chip, std::vector<int> ports)
    : library_(library), chip_(chip), ports_(std::move(ports)) {}

void ChipReader::read(Frame& frame) {
  const unsigned parts = parts_.load(std::memory_order_relaxed);
  // A window counts only if the chip answered before it began and after it ended.
  if (answers()) {
    turnWindow(frame, parts);
    if (answers()) {
      frame.set(kAlive, 1);
      readPorts(frame, parts);
      if ((parts & kReadTemperature) != 0) readTemperature(frame);
      return;
    }
  }
  frame.clear();
  started_ = {};
}

// A vanished chip reads as all ones, which the library reports as success. The error registers are the safe place to
// look: asking such a chip for its links would follow an endless chain of capabilities.
bool ChipReader::answers() const {
  PortErrors errors{};
  return library_.portErrors(chip_, ports_.front(), &errors) == kSuccess && !isAllOnes(errors);
}

// A sweep visits the chip's stations in turn, so its middle is the best single time for all ports.
ChipReader::Sweep ChipReader::sweep(int (*call)(int)) const {
  const int64_t before = now();
  const bool succeeded = call(chip_) == kSuccess;
  const int64_t duration = now() - before;
  return {before + duration / 2, duration, succeeded};
}

// A sweep that is slow throughout keeps its middle, but one that was held up at one end does not. That shows as a
// difference between the two, or as both taking far longer than sweeps have lately.
int64_t ChipReader::timingError(const Sweep& stopped) {
  const int64_t quicker = std::min(stopped.duration, started_.duration);
  std::shift_right(recentSweeps_.begin(), recentSweeps_.end(), 1);
  recentSweeps_.front() = quicker;
  const int64_t usual = std::ranges::min(recentSweeps_);
  return std::abs(stopped.duration - started_.duration) / 2 + std::max<int64_t>(quicker - usual * 3 / 2, 0);
}

// The chip is blind from Stop to Start, so only the library's subtractions stand between them.
void ChipReader::turnWindow(Frame& frame, unsigned parts) {
  if ((parts & (kReadBytes | kReadPackets)) == 0) {
    started_ = {};
    return;
  }
  const Sweep stopped = started_.succeeded ? sweep(library_.stopWindow) : Sweep{};
  if (stopped.succeeded) {
    frame.setHeader(Frame::kEnd, stopped.middle);
    frame.set(kObserved, stopped.middle - started_.middle);
    frame.set(kTimingError, timingError(stopped));
    Traffic traffic{};
    for (size_t i = 0; i < ports_.size(); i++) {
      if (library_.bytes(chip_, ports_[i], &traffic) == kSuccess) setTraffic(frame, firstSlotOf(i) + kBytes, traffic);
      if ((parts & kReadPackets) != 0 && library_.packets(chip_, ports_[i], kPacketCounters, &traffic) == kSuccess) {
        setTraffic(frame, firstSlotOf(i) + kPackets, traffic);
      }
    }
  }
  started_ = sweep(library_.startWindow);
  if (!stopped.succeeded) frame.setHeader(Frame::kEnd, started_.middle);
}

void ChipReader::readPorts(Frame& frame, unsigned parts) const {
  for (size_t i = 0; i < ports_.size(); i++) {
    PortErrors errors{};
    if ((parts & kReadErrors) != 0 && library_.portErrors(chip_, ports_[i], &errors) == kSuccess) {
      if (isAllOnes(errors)) continue;
      for (size_t type = 0; type < errors.size(); type++) frame.set(firstSlotOf(i) + kErrors + type, errors[type]);
    }
    PortInfo info{};
    if (library_.portInfo(chip_, ports_[i], &info) == kSuccess && info.exists != 0) {
      frame.set(firstSlotOf(i) + kLink, (info.link.generation & 0xff) << 8 | (info.link.width & 0xff));
    }
  }
}

void ChipReader::readTemperature(Frame& frame) {
  const int64_t before = now();
  if (before < temperatureDue_) return;
  // The second reading comes early: the first is often from before the profile began, and a run may be short.
  temperatureDue_ = before + (temperatureDue_ == 0 ? kSecond / 4 : kSecond);
  double celsius = 0;
  const int status = library_.temperature(chip_, &celsius);
  if (status == kSuccess) {
    frame.setDouble(kTemperature, celsius);
    return;
  }
  frame.set(kTemperatureStatus, status);
  // A silent sensor blocks for 0.65 s, and each try would cost a window of traffic.
  if (now() - before > 100 * kMillisecond) temperatureDue_ = std::numeric_limits<int64_t>::max();
}

}  // namespace lanescope::h3p
