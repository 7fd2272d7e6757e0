// The bytes of a constant. A blob borrows them from the input file or shares ones that a rule made; copies are cheap.
#pragma once

#include <npuc/base/bytes.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace npuc {

class blob {
public:
  blob() = default;
  explicit blob(bytes owned) : owner_(std::make_shared<bytes const>(std::move(owned))), view_(*owner_) {}

  /// `borrowed` must outlive the model.
  static blob borrow(byte_view borrowed) {
    blob made;
    made.view_ = borrowed;
    return made;
  }

  [[nodiscard]] blob part(std::size_t offset, std::size_t size) const {
    blob made = *this;
    made.view_ = view_.subspan(offset, size);
    return made;
  }

  [[nodiscard]] byte_view view() const { return view_; }
  [[nodiscard]] std::uint8_t const* data() const { return view_.data(); }
  [[nodiscard]] std::size_t size() const { return view_.size(); }

  /// By content, so weights that a file holds twice are stored once.
  friend bool operator==(blob const& a, blob const& b) {
    return a.size() == b.size() && (a.data() == b.data() || std::ranges::equal(a.view_, b.view_));
  }

  /// Reads only the first bytes: hashing megabytes of weights would cost more than comparing the rare collision.
  friend std::size_t hash_value(blob const& of) {
    std::string_view const start(reinterpret_cast<char const*>(of.data()), std::min<std::size_t>(of.size(), 1024));
    return std::hash<std::string_view>{}(start) ^ of.size();
  }

private:
  std::shared_ptr<bytes const> owner_;
  byte_view view_;
};

}  // namespace npuc
