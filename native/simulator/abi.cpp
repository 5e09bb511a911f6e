// A stand-in for switch hardware behind libh3ppci's interface, with the traps of the real thing: 32-bit counters of
// double words, a Start that resets them for everybody, sweeps that take processor time, a whole-millisecond interval,
// narrow error counters, a slow temperature sensor, and all ones from a lost chip.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "sampler/clock.h"
#include "simulator/chip.h"
#include "simulator/registers.h"

namespace {

using namespace lanescope;
using namespace lanescope::h3p;
using simulator::Pulse;

using simulator::kStations;

// Headers and double words of each kind of packet, in the order of the bits of a mask.
using Counters = std::array<uint32_t, 6>;

// Modulo 2^32. The amount is never negative.
uint32_t nearest(double amount) { return static_cast<uint32_t>((static_cast<int64_t>(amount * 2) + 1) / 2); }

Counters count(const std::vector<simulator::Flow>& flows, double from, double to) {
  Counters counters{};
  for (const simulator::Flow& flow : flows) {
    const double bytes = flow.amountBetween(from, to);
    counters[flow.kind * 2] += nearest(bytes / flow.packetBytes);
    counters[flow.kind * 2 + 1] += nearest(bytes / 4);
  }
  return counters;
}

uint64_t sum(const Counters& counters, unsigned mask) {
  uint64_t total = 0;
  for (size_t bit = 0; bit < counters.size(); bit++) total += uint64_t{mask >> bit & 1U} * counters[bit];
  return total;
}

double seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / kSecond; }

// As a register read does, it makes no progress while the thread is off its processor.
// Returns the thread's time, so that work which follows a stall does not make up for it.
int64_t workUntil(int64_t processorTime) {
  int64_t time = threadTime();
  while (time < processorTime) time = threadTime();
  return time;
}

// One process's view of one chip.
struct Device {
  simulator::Chip chip;
  simulator::Registers* registers;
  size_t index;
  std::array<const simulator::Port*, kPortsPerChip> ports{};
  std::array<std::array<Counters, 2>, kPortsPerChip> window{};
  std::array<int64_t, kStations> startedAt{}, stoppedAt{};
  bool running = false;

  [[nodiscard]] double age() const {
    const int64_t poweredOn = registers->poweredOn;
    return poweredOn == 0 ? 0 : seconds(now() - poweredOn);
  }

  // A scan alone must not start the scenario: `lanescope profile` makes one well before its plugin runs.
  void powerOn() const {
    int64_t off = 0;
    if (registers->poweredOn == off) registers->poweredOn.compare_exchange_strong(off, now());
  }

  [[nodiscard]] bool during(const std::vector<Pulse>& pulses) const {
    return std::ranges::any_of(pulses, [&](const Pulse& pulse) { return pulse.isOn(age()); });
  }

  // Runs `latch(station, time)` for each station in turn, spread over the sweep.
  template <typename Latch>
  void sweep(Latch latch) const {
    while (during(chip.hung)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    const int64_t step = chip.sweepNs / int64_t{kStations};
    int64_t worked = step > 0 ? threadTime() : 0;
    for (size_t station = 0; station < kStations; station++) {
      if (step > 0) worked = workUntil(worked + (station == 0 ? step / 2 : step));
      latch(station, now());
    }
    if (step > 0) workUntil(worked + step / 2);
  }

  // A chip counts in hardware, so the model's arithmetic is left to the first Get and stays out of the sweep.
  std::array<int64_t, kStations> countedFrom{};
  bool counted = true;

  const std::array<Counters, 2>& countersOf(int port) {
    if (!std::exchange(counted, true)) {
      for (const simulator::Port& each : chip.ports) {
        for (size_t direction = 0; direction < 2; direction++) {
          const int station = each.id / kPortsPerStation;
          window[each.id][direction] =
              count(each.traffic[direction], seconds(countedFrom[station]), seconds(stoppedAt[station]));
        }
      }
    }
    return window.at(port);
  }
};

// Handles stay valid when a later script replaces the chips on offer, since their threads may still run.
std::array<std::atomic<Device*>, 4096> devices;
std::mutex offerMutex;
int firstOffered = 0;
int endOffered = 0;

template <typename Call>
int withChip(int handle, Call call) {
  Device* device = handle >= 0 && std::cmp_less(handle, devices.size()) ? devices[handle].load() : nullptr;
  return device != nullptr ? call(*device) : kNoSuchChip;
}

template <typename Call>
int withPort(int handle, int port, Call call) {
  return withChip(handle, [&](Device& device) {
    return port >= 0 && port < kPortsPerChip ? call(device, device.ports[port]) : kNoSuchPort;
  });
}

}  // namespace

int lanescopeSimulate(const char* script, const char* statePath) {
  const std::lock_guard lock(offerMutex);
  std::vector<simulator::Chip> chips = simulator::parseScript(script);
  if (chips.size() > simulator::kMaxChips || endOffered + chips.size() > devices.size()) return kFileError;
  simulator::Registers* registers = simulator::mapRegisters(statePath);
  if (registers == nullptr) return kFileError;
  firstOffered = endOffered;
  for (size_t index = 0; index < chips.size(); index++) {
    auto* device = new Device{std::move(chips[index]), registers, index};
    for (const simulator::Port& port : device->chip.ports) device->ports.at(port.id) = &port;
    devices[endOffered++] = device;
  }
  return kSuccess;
}

const char* h3ppci_get_version() { return "1.0.504-simulated"; }

int h3ppciGetDeviceCount(int* count) {
  const std::lock_guard lock(offerMutex);
  *count = endOffered - firstOffered;
  return kSuccess;
}

int h3ppciGetDevice(int* chip, int index) {
  const std::lock_guard lock(offerMutex);
  *chip = firstOffered + index;
  return index >= 0 && *chip < endOffered ? kSuccess : kNoSuchChip;
}

int h3ppciGetDeviceProperties(ChipProperties* properties, int chip) {
  return withChip(chip, [&](const Device& device) {
    *properties = {.domain = device.chip.bus >> 8, .bus = device.chip.bus & 0xff};
    device.chip.model.copy(properties->model.data(), properties->model.size() - 1);
    device.chip.serial.copy(properties->serial.data(), properties->serial.size() - 1);
    return kSuccess;
  });
}

int h3ppciInitDevice(int chip) {
  return withChip(chip, [](const Device&) { return kSuccess; });
}

int h3ppciGetPortCount(int chip, int* count) {
  *count = kPortsPerChip;
  return h3ppciInitDevice(chip);
}

int h3ppciGetPortInfo(int chip, int port, PortInfo* info) {
  return withPort(chip, port, [&](const Device& device, const simulator::Port* model) {
    *info = {.id = port};
    if (model == nullptr || device.during(device.chip.lost)) return kSuccess;
    info->exists = 1;
    info->isUpstream = model == device.chip.ports.data() ? 1 : 0;
    info->maxLink = {model->link.generation, std::max(model->link.width, 8)};
    info->link = model->link;
    for (const simulator::Retraining& retraining : model->retrainings) {
      if (retraining.pulse.isOn(device.age())) info->link = retraining.link;
    }
    return kSuccess;
  });
}

int h3ppciGetAttachedDevice(int chip, int port, AttachedDevice* attached) {
  return withPort(chip, port, [&](const Device& device, const simulator::Port* model) {
    if (model == nullptr || model->vendorId == 0) return kNoSuchPort;
    *attached = {.vendorId = model->vendorId, .deviceId = model->deviceId};
    std::snprintf(attached->address.data(), attached->address.size(), "%04x:%02x:00.0", (device.chip.bus >> 8) & 0xffff,
                  model->bus & 0xff);
    return kSuccess;
  });
}

int h3ppciGetPortErrorCounters(int chip, int port, PortErrors* errors) {
  return withPort(chip, port, [&](const Device& device, const simulator::Port* model) {
    device.powerOn();
    *errors = {UINT32_MAX, UINT32_MAX, UINT8_MAX, UINT16_MAX};
    if (device.during(device.chip.lost)) return kSuccess;
    for (size_t type = 0; type < errors->size(); type++) {
      const bool hasErrors = model != nullptr && !model->errors[type].empty();
      (*errors)[type] &= hasErrors ? std::llround(amountBetween(model->errors[type], 0, device.age())) : 0;
    }
    return kSuccess;
  });
}

int h3ppciPerfStart(int chip) {
  return withChip(chip, [](Device& device) {
    device.sweep([&](size_t station, int64_t time) {
      device.registers->countersResetAt[device.index][station] = device.startedAt[station] = time;
    });
    device.running = true;
    return kSuccess;
  });
}

int h3ppciPerfStop(int chip) {
  return withChip(chip, [](Device& device) {
    if (!std::exchange(device.running, false)) return kNotStarted;
    device.sweep([&](size_t station, int64_t time) {
      device.stoppedAt[station] = time;
      device.countedFrom[station] = device.registers->countersResetAt[device.index][station];
    });
    if (device.countedFrom != device.startedAt) device.registers->collisions++;
    if (device.during(device.chip.lost)) device.countedFrom = {};  // nonsense, as from all ones less a real snapshot
    device.counted = false;
    return kSuccess;
  });
}

int h3ppciPerfGet(int chip, int port, Traffic* bytes) {
  return withPort(chip, port, [&](Device& device, const simulator::Port*) {
    constexpr unsigned kAllWords = kPacketCounters << 1U;
    const auto& [received, transmitted] = device.countersOf(port);
    *bytes = {sum(received, kAllWords) * 4, sum(transmitted, kAllWords) * 4};
    return kSuccess;
  });
}

int h3ppciPerfGetTlpCount(int chip, int port, unsigned counters, Traffic* counts) {
  return withPort(chip, port, [&](Device& device, const simulator::Port*) {
    *counts = {sum(device.countersOf(port)[0], counters), sum(device.countersOf(port)[1], counters)};
    return kSuccess;
  });
}

// Lanescope never calls this: whole milliseconds are why the original plugin's rates are off at short intervals.
extern "C" __attribute__((visibility("default"))) int h3ppciGetPerfInterval(int chip, uint64_t* milliseconds) {
  return withChip(chip, [&](const Device& device) {
    *milliseconds = std::max<int64_t>(device.stoppedAt.back() - device.startedAt.back(), 0) / kMillisecond;
    return kSuccess;
  });
}

int h3ppciGetTemperature(int chip, double* celsius) {
  return withChip(chip, [&](const Device& device) {
    std::this_thread::sleep_for(std::chrono::microseconds(5500));
    *celsius = device.during(device.chip.lost) ? -153.8 : device.chip.celsius;
    return kSuccess;
  });
}
