#pragma once

// The application's side of ranges/shared.h. Any thread may call these, and none blocks or allocates.

#include <cstdint>
#include <string_view>

#include "ranges/shared.h"

namespace lanescope::ranges {

// Whether the memory that the environment names could be mapped. The rest may be called only if so.
bool attach();

// The same number in every process. Text past the limit is cut.
uint32_t nameOf(uint32_t domain, std::string_view text);

// For a name that was registered in one domain and is used in `domain`.
uint32_t inDomain(uint32_t domain, uint32_t name);

void mark(uint32_t name);

// Each thread has a stack for each domain. These return the range's depth from 0, or a negative number.
int push(uint32_t domain, uint32_t name);
int pop(uint32_t domain);

uint64_t start(uint32_t name);
void end(uint64_t id);

}  // namespace lanescope::ranges
