#include "functions/call_stack.h"

namespace lanescope {

void CallStack::endAbandoned(const Call& next) {
  for (size_t i = entries_.size(); i-- > 0;) {
    const Call& call = entries_[i].call;
    if (!call.frame || !next.frame) return;
    if (call.frame > next.frame && call.frame->returnsTo == call.returnsTo) return;  // a caller, and not overwritten
    const bool isInlinedIn = call.frame == next.frame && call.returnsTo == next.returnsTo;
    if (!isInlinedIn || call.hookSite == next.hookSite) unwindTo(i);
  }
}

void CallStack::enter(const Call& call, const Function& function) {
  // One call through a pointer looks like inlining in the one before it, but for the hook being in its own code.
  if (call.frame && call.hookSite - call.function < function.size) {
    size_t owner = entries_.size();
    while (owner > 0 && entries_[owner - 1].call.frame == call.frame) owner--;
    if (owner < entries_.size() && entries_[owner].call.function != call.function) unwindTo(owner);
  }
  const bool isPushed = function.name && depth_ < maxDepth_;
  entries_.push_back({call, function.library, isPushed});
  if (!isPushed) return;
  depth_++;
  const nvtxEventAttributes_t event{
      .version = NVTX_VERSION,
      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
      .colorType = NVTX_COLOR_ARGB,
      .color = function.color,
      .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
      .message = {.registered = function.name},
  };
  nvtxDomainRangePushEx(domain_, &event);
}

void CallStack::exit(uintptr_t function, uintptr_t lowestFrame) {
  for (size_t i = entries_.size(); i-- > 0;) {
    const Call& call = entries_[i].call;
    if (call.function == function && (!call.frame || reinterpret_cast<uintptr_t>(call.frame) >= lowestFrame))
      return unwindTo(i);
  }
}

void CallStack::unwindTo(size_t size) {
  for (; entries_.size() > size; entries_.pop_back()) {
    if (!entries_.back().isPushed) continue;
    depth_--;
    nvtxDomainRangePop(domain_);
  }
}

}  // namespace lanescope
