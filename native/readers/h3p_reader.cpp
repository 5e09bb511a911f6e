#include "readers/h3p_reader.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>

#include "sampler/clock.h"

namespace lanescope::h3p {
namespace {

bool isAllOnes(const PortErrors& errors) { return errors[0] == UINT32_MAX && errors[1] == UINT32_MAX; }

void setTraffic(Frame& frame, size_t slot, const Traffic& traffic) {
  frame.setEach(slot, std::array{traffic.received, traffic.transmitted});
}

}  // namespace

ChipReader::ChipReader(const Library& library, int chip, std::vector<int> ports, int slotFile)
    : library_(library), chip_(chip), ports_(std::move(ports)), portParts_(ports_.size()), realtime_(slotFile) {}

void ChipReader::select(std::span<const uint8_t> partsByPort) {
  unsigned all = 0;
  for (size_t i = 0; i < std::min(partsByPort.size(), portParts_.size()); i++) {
    portParts_[i].store(partsByPort[i], std::memory_order_relaxed);
    all |= partsByPort[i];
  }
  parts_.store(all, std::memory_order_relaxed);
}

void ChipReader::read(Frame& frame) {
  const unsigned parts = parts_.load(std::memory_order_relaxed);
  std::optional<Realtime::Turn> turn;
  if ((parts & kReadBytes) != 0) turn.emplace(realtime_);
  // A window counts only if the chip answered before it began and after it ended.
  if (answers()) {
    turnWindow(frame, parts);
    if (answers()) {
      frame.set(kAlive, 1);
      if (realtime_.isRefused()) frame.set(kRefused, 1);
      readPorts(frame);
      // Behind quick sweeps, other chips would poll a hundred times while the sensor takes its 5 ms. Slow sweeps keep
      // the slot, since this thread could otherwise hold one up.
      if (turn && usualSweep() < kMillisecond) turn->leaveSlot();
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
ChipReader::Sweep ChipReader::sweep(int (*call)(int)) {
  const int64_t usedBefore = threadTime();
  const int64_t before = now();
  const bool succeeded = call(chip_) == kSuccess;
  const int64_t duration = now() - before;
  const int64_t processorTime = std::min(threadTime() - usedBefore, duration);
  if (succeeded) recentSweeps_[sweeps_++ % recentSweeps_.size()] = processorTime;
  return {before + duration / 2, duration, processorTime, succeeded};
}

int64_t ChipReader::usualSweep() const {
  auto sweeps = recentSweeps_;
  const auto count = static_cast<ptrdiff_t>(std::min(sweeps_, sweeps.size()));
  std::nth_element(sweeps.begin(), sweeps.begin() + count / 2, sweeps.begin() + count);
  return sweeps[count / 2];
}

// Time off the processor may lie before or after a station's read, so it moves that read by up to half its length from
// the middle. A sweep that is slow throughout keeps its middle; one that stalled on the processor, as in a virtual
// machine, shows as a difference between the two, or as both taking longer than sweeps have lately.
void ChipReader::setTiming(Frame& frame, const Sweep& stopped) const {
  const auto [quicker, slower] = std::minmax(stopped.processorTime, started_.processorTime);
  frame.setHeader(Frame::kEnd, stopped.middle);
  frame.set(kObserved, stopped.middle - started_.middle);
  frame.set(kHeldUp, (stopped.duration + started_.duration - quicker - slower) / 2);
  frame.set(kJitter, (slower - quicker) / 2 + std::max<int64_t>(quicker - usualSweep(), 0));
  frame.set(kSweep, usualSweep());
}

// These only subtract what the two sweeps have read.
void ChipReader::readCounts(Frame& frame) const {
  Traffic traffic{};
  for (size_t i = 0; i < ports_.size(); i++) {
    const unsigned parts = portParts_[i].load(std::memory_order_relaxed);
    if ((parts & kReadBytes) == 0) continue;
    const auto count = [&](size_t slot, unsigned mask) {
      if (library_.packets(chip_, ports_[i], mask, &traffic) == kSuccess) setTraffic(frame, slot, traffic);
    };
    if (library_.bytes(chip_, ports_[i], &traffic) == kSuccess) setTraffic(frame, slotOf(kBytes, i), traffic);
    if ((parts & (kReadPackets | kReadMix)) != 0) count(slotOf(kPackets, i), kPacketCounters);
    if ((parts & kReadMix) == 0) continue;
    count(slotOf(kMix, i), kPostedWords);
    count(slotOf(kMix, i) + 2, kNonPostedHeaders);
    count(slotOf(kMix, i) + 4, kCompletionWords);
  }
}

// The chip is blind from Stop to Start, so only the library's subtractions stand between them.
void ChipReader::turnWindow(Frame& frame, unsigned parts) {
  if ((parts & kReadBytes) == 0) {
    started_ = {};
    return;
  }
  const Sweep stopped = started_.succeeded ? sweep(library_.stopWindow) : Sweep{};
  if (stopped.succeeded) {
    setTiming(frame, stopped);
    readCounts(frame);
  }
  started_ = sweep(library_.startWindow);
  if (!stopped.succeeded) frame.setHeader(Frame::kEnd, started_.middle);
}

// A port's errors cost 8 register accesses, and its link 9 or, upstream, a read of config space through sysfs.
void ChipReader::readPorts(Frame& frame) const {
  for (size_t i = 0; i < ports_.size(); i++) {
    const unsigned parts = portParts_[i].load(std::memory_order_relaxed);
    PortErrors errors{};
    if ((parts & kReadErrors) != 0 && library_.portErrors(chip_, ports_[i], &errors) == kSuccess) {
      if (isAllOnes(errors)) continue;
      frame.setEach(slotOf(kErrors, i), errors);
    }
    if ((parts & kReadLink) == 0) continue;
    PortInfo info{};
    if (library_.portInfo(chip_, ports_[i], &info) == kSuccess && info.exists != 0) {
      frame.set(slotOf(kLink, i), (info.link.generation & 0xff) << 8 | (info.link.width & 0xff));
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
