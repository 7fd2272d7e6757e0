#include <npuc/cli/parse.hpp>

template npuc::cli::request npuc::cli::parse<>(std::span<char const* const>, std::string_view);
