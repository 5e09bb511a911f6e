// A stand-in for switch hardware behind libh3ppci's interface, with the traps of the real thing: 32-bit counters of
// double words, a Start that resets them for everybody, sweeps that take time, a whole-millisecond interval, narrow
// error counters, a slow temperature sensor, and all ones from a lost chip.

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

constexpr double kBytesPerPacket = 276;  // 256 of payload, 20 of header and framing

struct Counters {
  uint32_t doubleWords, packets;
};

double seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / kSecond; }

void spinUntil(int64_t time) {
  while (now() < time) {
  }
}

// One process's view of one chip.
struct Device {
  simulator::Chip chip;
  simulator::Registers* registers;
  size_t index;
  std::array<const simulator::Port*, kPortsPerChip> ports{};
  std::array<std::array<Counters, 2>, kPortsPerChip> window{};
  int64_t startedAt = 0, stoppedAt = 0;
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

  // Runs `latch(time)` in the middle of a sweep.
  template <typename Latch>
  void sweep(Latch latch) const {
    while (during(chip.hung)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    const int64_t began = now();
    spinUntil(began + chip.sweepNs / 2);
    latch(now());
    spinUntil(began + chip.sweepNs);
  }

  // A chip counts in hardware, so the model's arithmetic is left to the first Get and stays out of the sweep.
  int64_t countedFrom = 0;
  bool counted = true;

  const std::array<Counters, 2>& countersOf(int port) {
    if (!std::exchange(counted, true)) {
      for (const simulator::Port& each : chip.ports) {
        for (size_t direction = 0; direction < 2; direction++) {
          const double bytes = amountBetween(each.traffic[direction], seconds(countedFrom), seconds(stoppedAt));
          window[each.id][direction] = {static_cast<uint32_t>(std::llround(bytes / 4)),
                                        static_cast<uint32_t>(std::llround(bytes / kBytesPerPacket))};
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
    device.sweep([&](int64_t time) { device.registers->countersResetAt[device.index] = device.startedAt = time; });
    device.running = true;
    return kSuccess;
  });
}

int h3ppciPerfStop(int chip) {
  return withChip(chip, [](Device& device) {
    if (!std::exchange(device.running, false)) return kNotStarted;
    device.sweep([&](int64_t time) {
      device.stoppedAt = time;
      device.countedFrom = device.registers->countersResetAt[device.index];
    });
    if (device.countedFrom != device.startedAt) device.registers->collisions++;
    if (device.during(device.chip.lost)) device.countedFrom = 0;  // nonsense, as from all ones less a real snapshot
    device.counted = false;
    return kSuccess;
  });
}

int h3ppciPerfGet(int chip, int port, Traffic* bytes) {
  return withPort(chip, port, [&](Device& device, const simulator::Port*) {
    const auto& [received, transmitted] = device.countersOf(port);
    *bytes = {received.doubleWords * uint64_t{4}, transmitted.doubleWords * uint64_t{4}};
    return kSuccess;
  });
}

int h3ppciPerfGetTlpCount(int chip, int port, unsigned counters, Traffic* counts) {
  return withPort(chip, port, [&](Device& device, const simulator::Port*) {
    // All simulated traffic is posted writes: bit 0 selects their headers and bit 1 their double words.
    const auto sum = [&](Counters each) {
      return uint64_t{counters & 1U} * each.packets + uint64_t{counters >> 1U & 1U} * each.doubleWords;
    };
    *counts = {sum(device.countersOf(port)[0]), sum(device.countersOf(port)[1])};
    return kSuccess;
  });
}

// Lanescope never calls this: whole milliseconds are why the original plugin's rates are off at short intervals.
extern "C" __attribute__((visibility("default"))) int h3ppciGetPerfInterval(int chip, uint64_t* milliseconds) {
  return withChip(chip, [&](const Device& device) {
    *milliseconds = std::max<int64_t>(device.stoppedAt - device.startedAt, 0) / kMillisecond;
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
