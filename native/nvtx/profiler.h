#pragma once

#include <nvtx3/nvToolsExt.h>

namespace lanescope {

// Loads the tool that the environment names. Without one that traces NVTX, registering a string gives no handle.
inline bool profilerAttached() { return nvtxDomainRegisterStringA(nullptr, "lanescope") != nullptr; }

}  // namespace lanescope
