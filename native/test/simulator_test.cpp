#include <cmath>

#include "simulator/chip.h"
#include "test/check.h"

namespace lanescope::test {
namespace {

using simulator::parseScript;

const Test amounts("a simulated flow carries its rate for as long as its pulse is on", [] {
  const auto chips = parseScript("chip M 1 s 50 port 7 5 16 2 0 0 traffic 1 100 2 0.5 1");
  check(chips.size() == 1 && chips[0].ports.at(0).id == 7);
  check(std::abs(amountBetween(chips[0].ports[0].traffic[1], 0.75, 4.6) - 85) < 1e-9);
});

const Test outOfRange("a script with an index out of range gives no chips, and throws nothing at a C caller", [] {
  for (const std::string wrong :
       {"traffic 91 1 1 0 1", "errors 4 1 1 0 1", "port 144 5 16 2 0 0", "port -1 5 16 2 0 0"}) {
    check(parseScript("chip M 1 s 50 port 0 5 16 2 0 0 " + wrong).empty());
  }
});

}  // namespace
}  // namespace lanescope::test
