#include <npuc/cli/quantize_file.hpp>

namespace npuc {

template cli::quantised_file cli::quantize_file<>(toolkit const&, request const&, byte_view, std::ostream&);

}  // namespace npuc
