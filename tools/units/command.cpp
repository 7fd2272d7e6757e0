#include <npuc/cli/commands.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include <npuc/prebuilt/verify.inc>

extern template cli::request cli::parse<>(std::span<char const* const>, std::string_view);
extern template cli::quantised_file cli::quantize_file<>(toolkit const&, request const&, byte_view, std::ostream&);
template int cli::run<void>(toolkit const&, std::span<char const* const>, std::ostream&, std::ostream&);

}  // namespace npuc
