#pragma once

#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <vector>

#include "functions/catalog.h"

namespace lanescope {

// What a frame pointer points to, on x86-64 and on AArch64.
struct Frame {
  const Frame* caller;
  uintptr_t returnsTo;
};

struct Call {
  uintptr_t function;
  uintptr_t returnsTo;  // shared with the functions inlined into it
  const Frame* frame;   // likewise; lower is deeper, and null is unknown
  uintptr_t hookSite;   // which copy of the function, if it is inlined
};

// One thread's calls and their ranges. Only a range that was pushed is ever popped, innermost first.
//
// longjmp skips the exit hook, and so do exceptions under clang or through C. Such a call's range ends at the first
// later hook that proves it over.
class CallStack {
 public:
  CallStack(nvtxDomainHandle_t domain, uint32_t maxDepth) : domain_(domain), maxDepth_(maxDepth) {}
  ~CallStack() { unwindTo(0); }
  CallStack(const CallStack&) = delete;
  CallStack& operator=(const CallStack&) = delete;

  // Ends the calls whose place on the machine's stack `next` has taken.
  void endAbandoned(const Call& next);
  void enter(const Call& call, const Function& function);
  // Calls with a known frame below `lowestFrame` are over, so they are not the one that returns.
  void exit(uintptr_t function, uintptr_t lowestFrame);

  bool isInside(uintptr_t library) const { return !entries_.empty() && entries_.back().library == library; }

 private:
  struct Entry {
    Call call;
    uintptr_t library;
    bool isPushed;
  };

  void unwindTo(size_t size);

  nvtxDomainHandle_t domain_;
  uint32_t maxDepth_;
  uint32_t depth_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace lanescope
