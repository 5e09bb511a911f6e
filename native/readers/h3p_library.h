#pragma once

#include <optional>
#include <string>
#include <vector>

#include "readers/h3p_abi.h"

namespace lanescope::h3p {

struct Port {
  PortInfo info;
  std::optional<AttachedDevice> attached;
};

struct Chip {
  int index;
  int handle;
  ChipProperties properties;
  bool usable;              // false if its registers could not be mapped
  std::vector<Port> ports;  // those that exist
};

// The user's libh3ppci.so, or the simulator. It is never unloaded: the library has no call that closes a chip.
//
// The library has no locks, but its only shared state is the list of chips, which the first scan fills.
// So scans take turns, and after that each chip may be used from one thread of its own.
struct Library {
  // Throws std::runtime_error with the loader's message, or with "missing symbol NAME".
  explicit Library(const std::string& path);

  // Reads no counters, so it is safe while another process samples. It can hang on a broken chip.
  [[nodiscard]] std::vector<Chip> scan() const;

  decltype(&h3ppci_get_version) version;
  decltype(&h3ppciGetDeviceCount) chipCount;
  decltype(&h3ppciGetDevice) chipAt;
  decltype(&h3ppciGetDeviceProperties) properties;
  decltype(&h3ppciInitDevice) mapRegisters;
  decltype(&h3ppciGetPortCount) portCount;
  decltype(&h3ppciGetPortInfo) portInfo;
  decltype(&h3ppciGetAttachedDevice) attachedDevice;
  decltype(&h3ppciGetPortErrorCounters) portErrors;
  decltype(&h3ppciPerfStart) startWindow;
  decltype(&h3ppciPerfStop) stopWindow;
  decltype(&h3ppciPerfGet) bytes;
  decltype(&h3ppciPerfGetTlpCount) packets;
  decltype(&h3ppciGetTemperature) temperature;
  decltype(&lanescopeSimulate) simulate;  // null in the vendor's library

 private:
  [[nodiscard]] std::vector<Port> scanPorts(int chip) const;
};

}  // namespace lanescope::h3p
