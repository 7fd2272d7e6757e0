// libFuzzer on the parser that NPUC_PARSER names. With NPUC_SEEDS, it only writes that parser's seeds to this folder.
#include "tests/parsers/arrays.hpp"
#include "tests/parsers/models.hpp"
#include "tests/parsers/streams.hpp"

namespace npuc::test::parsers {
namespace {

struct parser {
  std::string_view name;
  void (*feed)(byte_view);
  std::vector<bytes> (*seeds)();                // from the fixtures, as seen from the repository's root
  bytes (*mutate)(byte_view, dice&) = nullptr;  // by meaning; it may refuse
};

constexpr auto all = std::to_array<parser>({
    {"tflite", feed_model, [] { return files_in("tests/models", ".tflite"); }, mutate_model},
    {"tosa", feed_model, [] { return files_in("tests/models/tosa", ".tosa"); }, mutate_model},
    {"nnapi", feed_nnapi, nnapi_seeds, mutate_nnapi},
    {"text", feed_text, text_seeds, mutate_text},
    {"npy", feed_npy, npy_seeds},
    {"stream", [](byte_view data) { feed_stream(data, stock_toolkit().accelerators); }, stream_seeds},
    {"weights", feed_weights, weight_seeds},
});

parser const& chosen() {
  static char const* const name = std::getenv("NPUC_PARSER");
  static parser const* const named = std::ranges::find(all, name != nullptr ? name : "", &parser::name);
  if (named != all.end()) return *named;
  fmt::print(stderr, "set NPUC_PARSER to one of {}\n", fmt::join(all | std::views::transform(&parser::name), ", "));
  std::exit(2);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  parser const& fuzzed = chosen();
  char const* const folder = std::getenv("NPUC_SEEDS");
  if (folder == nullptr) return 0;
  for (int number = 0; bytes const& seed : fuzzed.seeds())
    value_or_refuse(cli::write_bytes(fmt::format("{}/seed-{}", folder, number++), seed));
  std::exit(0);
}

int LLVMFuzzerTestOneInput(std::uint8_t const* data, std::size_t size) {
  // A refusal may quote the input, and libFuzzer learns what a bug's message is compared with.
  if (std::string_view(reinterpret_cast<char const*>(data), size).find(bug_prefix) != std::string_view::npos) return -1;
  chosen().feed({data, size});
  return 0;
}

/// Changed bytes seldom get past a reader, so half of the mutations go by meaning.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size, unsigned seed) {
  dice roll(seed);
  bytes changed;
  if (chosen().mutate != nullptr && roll.one_in(2)) accepts([&] { changed = chosen().mutate({data, size}, roll); });
  if (changed.empty() || changed.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(changed, data);
  return changed.size();
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace npuc::test::parsers
