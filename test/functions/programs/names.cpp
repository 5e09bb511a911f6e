#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <vector>

extern "C" int f(int value) { return value + 1; }
static int hidden(int value) { return f(value); }

namespace {
int anonymous() { return hidden(1); }
}  // namespace

namespace geometry {
struct Grid {
  int operator[](int index) const { return index; }
  bool operator<(const Grid& /*other*/) const { return false; }
};

template <typename Value>
Value larger(Value a, Value b) {
  return a < b ? b : a;
}

int area(const Grid& grid, int side) { return larger(grid[side], 1) + (grid < Grid{}); }
}  // namespace geometry

void sortWords(const char* text) {
  std::vector<std::string> words{"b", text, "a"};
  std::sort(words.begin(), words.end());
  const auto counts = std::make_shared<std::map<std::string, long>>();
  (*counts)[words[0]] = std::atol(text);
}

void fail() { errno = EDOM; }
int lastError() { return errno; }

int main(int /*count*/, char** arguments) {
  anonymous();
  geometry::area({}, 2);
  sortWords(arguments[0]);
  fail();
  std::printf("errno is %s\n", lastError() == EDOM ? "kept" : "lost");
}
