#include <cstdlib>

template <typename A, typename B>
struct Pair {};

// Its name doubles with each level: a short symbol that demangles to 2 MB.
template <int Level>
struct Huge {
  using Type = Pair<typename Huge<Level - 1>::Type, typename Huge<Level - 1>::Type>;
};
template <>
struct Huge<0> {
  using Type = int;
};

template <typename Type>
void take() {
  std::exit(0);
}

void descend(int levels) {
  if (levels > 1) descend(levels - 1);
}

int main() {
  descend(5000);
  take<Huge<17>::Type>();
}
