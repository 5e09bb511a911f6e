#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sampler/reader.h"

namespace lanescope {

// The `index`th blank-separated word of `text`, if it is an unsigned decimal that fits 64 bits.
std::optional<uint64_t> integerAt(std::string_view text, size_t index);

struct FilePlan {
  std::string path;
  std::vector<size_t> words;  // each becomes one value, in this order
  bool keepOpen = true;       // worth it only for a file that is read many times a second
};

// Reads integers from small kernel files, with one pread per file and tick.
// A file that cannot be read costs only its own values. It is opened again once a second, and ever less often while
// its driver refuses, because each refusal can be a line in the kernel log.
// Files stay open only in the lower half of the descriptors that the process may have: the rest is for its sockets.
class FileReader final : public Reader {
 public:
  explicit FileReader(std::vector<FilePlan> plans);
  ~FileReader() override;
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;

  [[nodiscard]] size_t valueCount() const override { return valueCount_; }
  void read(Frame& frame) override;

 private:
  struct File {
    FilePlan plan;
    size_t firstSlot;
    int descriptor = -1;
    int64_t openAfter = 0;
    size_t refusals = 0;
  };

  void readFile(File& file, Frame& frame) const;

  std::vector<File> files_;
  size_t valueCount_ = 0;
  uint64_t maxKeptDescriptor_ = 0;
};

}  // namespace lanescope
